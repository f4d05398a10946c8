# The libraries that everything outside the agent builds on.
find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.56)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.1)

# Only some systems give libiberty's headers a folder of their own.
find_library(IBERTY_LIBRARY iberty)
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty)
if(NOT IBERTY_LIBRARY OR NOT IBERTY_INCLUDE_DIR)
    message(FATAL_ERROR "sonde needs libiberty (Debian: libiberty-dev; RHEL: binutils-devel)")
endif()

# Zydis has no pkg-config file. Its interface changed in version 4, which is the first with this header.
if(SONDE_ARCH STREQUAL x86_64)
    find_library(ZYDIS_LIBRARY Zydis)
    find_path(ZYDIS_INCLUDE_DIR Zydis/Disassembler.h)
    if(NOT ZYDIS_LIBRARY OR NOT ZYDIS_INCLUDE_DIR)
        message(FATAL_ERROR "sonde needs Zydis 4 or later (Debian: libzydis-dev). Where the system has none or an older "
                            "one, install it from https://github.com/zyantific/zydis and set CMAKE_PREFIX_PATH.")
    endif()
    include_directories(SYSTEM ${ZYDIS_INCLUDE_DIR})
endif()

foreach(part PAPI OTF2 ISAL VIEWER)
    set(SONDE_WITH_${part} AUTO CACHE STRING "AUTO takes it if it is there, ON insists on it, OFF leaves it out")
    set_property(CACHE SONDE_WITH_${part} PROPERTY STRINGS AUTO ON OFF)
    string(TOUPPER "${SONDE_WITH_${part}}" SONDE_WITH_${part})
    if(NOT SONDE_WITH_${part} MATCHES "^(AUTO|ON|OFF|TRUE|FALSE|YES|NO|1|0)$")
        message(FATAL_ERROR "SONDE_WITH_${part} is '${SONDE_WITH_${part}}'; it must be AUTO, ON or OFF")
    endif()
endforeach()

# Says that the optional PART is left out, with what LOSS and for what CAUSE; or fails, if it was insisted on.
function(sonde_leave_out part loss cause)
    if(NOT SONDE_WITH_${part})
        message(NOTICE "SONDE_WITH_${part} is off: ${loss}")
    elseif(SONDE_WITH_${part} STREQUAL AUTO)
        message(WARNING "${loss}: ${cause}")
    else()
        message(FATAL_ERROR "SONDE_WITH_${part} is on, but ${cause}")
    endif()
endfunction()

# PAPI is opened at run time, so only its headers are needed.
find_path(PAPI_INCLUDE_DIR papi.h)
find_path(PFM_INCLUDE_DIR perfmon/pfmlib.h)
set(PAPI_FOUND TRUE)
if(NOT SONDE_WITH_PAPI OR NOT PAPI_INCLUDE_DIR OR NOT PFM_INCLUDE_DIR)
    set(PAPI_FOUND FALSE)
    sonde_leave_out(PAPI "--counters will take perf's events only" "PAPI was not found (Debian: libpapi-dev, libpfm4-dev)")
endif()

pkg_check_modules(OTF2 IMPORTED_TARGET otf2>=3.0)
if(NOT SONDE_WITH_OTF2 OR NOT OTF2_FOUND)
    set(OTF2_FOUND FALSE)
    sonde_leave_out(OTF2 "sonde will not import or export OTF2" "OTF2 3 was not found (Debian: libopen-trace-format2-dev)")
endif()

pkg_check_modules(ISAL IMPORTED_TARGET libisal>=2.30)
if(NOT SONDE_WITH_ISAL OR NOT ISAL_FOUND)
    set(ISAL_FOUND FALSE)
    sonde_leave_out(ISAL "sonde will import gzipped Projections logs more slowly" "ISA-L was not found (Debian: libisal-dev)")
endif()
