# Compiler settings, and the function that turns a folder of src/ into a library.

add_library(sonde_warnings INTERFACE)
target_compile_options(sonde_warnings INTERFACE
    "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wformat=2;-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>"
    $<$<BOOL:${SONDE_WERROR}>:-Werror>)
# These take members that are left to be zero for mistakes, and Clang also a variable that is there to be cleaned up.
if(CMAKE_C_COMPILER_ID MATCHES "Clang|IntelLLVM")
    target_compile_options(sonde_warnings INTERFACE -Wno-missing-field-initializers -Wno-unused-variable)
elseif(CMAKE_C_COMPILER_VERSION VERSION_LESS 12)
    target_compile_options(sonde_warnings INTERFACE -Wno-missing-field-initializers)
endif()
if(SONDE_ARCH STREQUAL aarch64)
    # With landing pads and signed return addresses; and with x86-64's char and rounding, so that a run reads the same.
    target_compile_options(sonde_warnings INTERFACE -mbranch-protection=standard -fsigned-char -ffp-contract=off)
endif()
target_compile_definitions(sonde_warnings INTERFACE _GNU_SOURCE SONDE_VERSION="${PROJECT_VERSION}")
target_include_directories(sonde_warnings INTERFACE ${PROJECT_SOURCE_DIR}/src)

# What all code outside the agent is built with.
add_library(sonde_base INTERFACE)
target_link_libraries(sonde_base INTERFACE sonde_warnings PkgConfig::GLIB m -pthread)
# RHEL 8 has this version. Whatever is newer gets a warning.
target_compile_definitions(sonde_base INTERFACE
    GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56 GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56)
if(SONDE_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_options(sonde_base INTERFACE ${sanitizers} $<IF:$<BOOL:${SONDE_FUZZ}>,-O1,-O0> -g1) # to build quickly
    target_link_options(sonde_base INTERFACE ${sanitizers})
    # Clang's includes adding 0 to NULL, which is how a loop over an empty array finds its end.
    target_compile_options(sonde_base INTERFACE $<$<C_COMPILER_ID:Clang>:-fno-sanitize=pointer-overflow>)
endif()
if(SONDE_FUZZ)
    target_compile_options(sonde_base INTERFACE -fsanitize=fuzzer-no-link)
    target_link_options(sonde_base INTERFACE -fsanitize=fuzzer-no-link)
endif()

# sonde_layer(NAME LIBRARY...): the library sonde_NAME, from src/NAME and its folder for this architecture.
# Files that match the regular expression in NAME_left_out are not built.
function(sonde_layer name)
    set_property(GLOBAL APPEND PROPERTY SONDE_LAYERS ${name})
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c ${name}/${SONDE_ARCH}/*.c)
    if(${name}_left_out)
        list(FILTER sources EXCLUDE REGEX "${${name}_left_out}")
    endif()
    if(NOT sources)
        add_library(sonde_${name} INTERFACE)
        target_link_libraries(sonde_${name} INTERFACE sonde_base ${ARGN})
        return()
    endif()
    add_library(sonde_${name} STATIC ${sources})
    target_link_libraries(sonde_${name} PUBLIC sonde_base ${ARGN})
    # The same objects serve the command and libsonde-events. Hidden symbols keep them as fast as a program's.
    set_target_properties(sonde_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endfunction()

# describe_folder(NAME TARGET [FOLDER...]) adds a line to `layers`: NAME, the folders that it may use, and its objects.
# It may use the layers that TARGET links, and each FOLDER.
function(describe_folder name target)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL INTERFACE_LIBRARY)
        get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
    else()
        get_target_property(links ${target} LINK_LIBRARIES)
    endif()
    # The other libraries are linked alone, with -z defs, so the linker checks their symbols.
    if(type MATCHES "STATIC_LIBRARY|EXECUTABLE" OR name STREQUAL events)
        set(objects "$<TARGET_OBJECTS:${target}>")
    endif()
    string(REGEX MATCHALL "sonde_[a-z0-9_]+(;|>|$)" uses "${links}")
    string(REGEX REPLACE "sonde_|>" "" uses "${uses}")
    list(REMOVE_ITEM uses "" api base warnings)
    list(APPEND uses shm ${ARGN})
    set(layers "${layers}${name}\t${uses}\t${objects}\n" PARENT_SCOPE)
endfunction()

# Writes layers.tsv for scripts/check-layers, lowest folder first.
function(sonde_describe_layers)
    set(layers "shm\t\t\n")
    describe_folder(agent sonde-agent)
    describe_folder(gpu sonde-gpu)
    set(sensors_also gpu)
    get_property(names GLOBAL PROPERTY SONDE_LAYERS)
    foreach(name IN LISTS names)
        describe_folder(${name} sonde_${name} ${${name}_also})
    endforeach()
    describe_folder(tuner sonde-tuner tuning)
    describe_folder(events sonde_events)
    describe_folder(cli sonde)
    file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/layers.tsv CONTENT "${layers}")
endfunction()
