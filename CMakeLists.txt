cmake_minimum_required(VERSION 3.18)
project(sonde VERSION 0.1.0 LANGUAGES C ASM)

option(SONDE_WERROR "Treat compiler warnings as errors" OFF)
option(SONDE_SANITIZE "Build everything but the agent with ASan and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64)$")
    set(SONDE_ARCH x86_64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(SONDE_ARCH aarch64)
else()
    message(FATAL_ERROR "sonde has no patcher for ${CMAKE_SYSTEM_PROCESSOR}; it runs on x86-64 and AArch64")
endif()

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/Page.cmake)

pkg_check_modules(CMOCKA QUIET cmocka)
option(SONDE_FUZZ "Build tests/fuzz for libFuzzer; needs Clang" OFF)
option(SONDE_TESTS "Build the tests; by default if there is cmocka" "${CMOCKA_FOUND}")

# Libraries that were found outside the system's folders are found there again by the installed sonde.
option(CMAKE_INSTALL_RPATH_USE_LINK_PATH "Keep the folders of libraries in the installed programs" ON)

# The build folder is laid out like an installation, so that sonde finds its parts relative to itself in both.
set(SONDE_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(SONDE_LIB_DIR ${PROJECT_BINARY_DIR}/lib/sonde)
set(SONDE_DATA_DIR ${PROJECT_BINARY_DIR}/share/sonde)

file(GLOB group_files CONFIGURE_DEPENDS data/groups/*.group)
file(MAKE_DIRECTORY ${SONDE_DATA_DIR}/groups)
foreach(group_file IN LISTS group_files)
    configure_file(${group_file} ${SONDE_DATA_DIR}/groups/ COPYONLY)
endforeach()

# What a program needs in order to name regions.
add_library(sonde_api INTERFACE)
target_include_directories(sonde_api INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sonde_api INTERFACE ${CMAKE_DL_LIBS})

add_subdirectory(src)
sonde_describe_layers()
add_subdirectory(packaging)
add_subdirectory(examples)
add_subdirectory(bench)
if(SONDE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

# The folders are fixed, not the platform's (lib64), because sonde looks for them next to itself.
install(TARGETS sonde RUNTIME DESTINATION bin)
install(TARGETS sonde-agent sonde-tuner LIBRARY DESTINATION lib/sonde)
install(FILES ${group_files} DESTINATION share/sonde/groups)
install(DIRECTORY include/sonde DESTINATION include)
install(FILES LICENSE README.md DESTINATION share/doc/sonde)
install(DIRECTORY docs examples DESTINATION share/doc/sonde PATTERN CMakeLists.txt EXCLUDE)
if(PAGE_FILES)
    install(FILES ${PAGE_DIR}/LICENSE.preact DESTINATION share/doc/sonde)
endif()
