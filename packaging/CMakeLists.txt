# Man pages, shell completion, the module file, and the targets `package` and `dist`. docs/installing.md describes them.
set(share ${PROJECT_BINARY_DIR}/share)

# They are written from what the program prints for --help, so it must run here.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(WARNING "sonde will have no man pages or completion: set CMAKE_CROSSCOMPILING_EMULATOR, so that it can run")
else()
    file(GLOB manual_inputs CONFIGURE_DEPENDS manual/*)
    add_custom_command(OUTPUT ${share}/man/man1/sonde.1
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual/generate ${share} ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:sonde>
        DEPENDS sonde ${manual_inputs} ${group_files}
        COMMENT "Writing the man pages and shell completion" VERBATIM)
    add_custom_target(manual ALL DEPENDS ${share}/man/man1/sonde.1)
    install(DIRECTORY ${share}/man ${share}/bash-completion ${share}/zsh DESTINATION share)
endif()

install(FILES modulefile DESTINATION share/modulefiles/sonde RENAME ${PROJECT_VERSION})

set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
if(PAGE_FILES)
    add_custom_target(dist VERBATIM COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/source-archive
        ${CPACK_PACKAGE_DIRECTORY}/sonde-${PROJECT_VERSION}.tar.gz ${PAGE_FILES})
    add_dependencies(dist page)
else()
    add_custom_target(dist VERBATIM
        COMMAND ${CMAKE_COMMAND} -E echo "The source archive holds the viewer, which this build is without."
        COMMAND ${CMAKE_COMMAND} -E false)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "the sonde authors" CACHE STRING "The Debian package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "performance tool for unmodified parallel programs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION [[
sonde measures MPI, OpenSHMEM, OpenMP, Charm++ and GPU programs with no rebuild
and no root. It says where their time is lost, predicts them on other machines,
tunes their numerical libraries and compares their runs.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RELEASE 1)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(PAPI_FOUND)
    # It is opened at run time, where dpkg-shlibdeps can't see it.
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libpapi7.2 | libpapi7.1t64 | libpapi7.0 | libpapi6.0 | libpapi-dev")
endif()
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/Arrange.cmake)
set(CPACK_STRIP_FILES ON)
# CPack's own source archive would lack the viewer, and hold the build folders.
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_OUTPUT_CONFIG_FILE ${CMAKE_CURRENT_BINARY_DIR}/UnusedSourceConfig.cmake)
include(CPack)
