file(GLOB sources CONFIGURE_DEPENDS core/*.c gpu/*.c mpi/*.c inject/*.c openmp/*.c tune/*.c charm/*.c
    arch/${SONDE_ARCH}/*.c arch/${SONDE_ARCH}/*.S)
add_library(sonde-agent SHARED ${sources})
target_link_libraries(sonde-agent PRIVATE sonde_warnings)
target_include_directories(sonde-agent PRIVATE arch/${SONDE_ARCH})

set(flags_x86_64 -fcf-protection=none)
set(flags_aarch64 $<$<COMPILE_LANGUAGE:C>:-ffixed-x18>) # a program may keep its shadow call stack there

# The agent runs between a caller and its callee, so it must leave vector and floating-point registers alone. That
# rules out libc's string functions too, which the compiler would otherwise call for loops and copies.
target_compile_options(sonde-agent PRIVATE
    -O2 -fvisibility=hidden -ftls-model=initial-exec -fno-stack-protector -U_FORTIFY_SOURCE
    ${flags_${SONDE_ARCH}}
    "$<$<COMPILE_LANGUAGE:C>:-mgeneral-regs-only;-ffreestanding;-fasynchronous-unwind-tables>")
target_link_options(sonde-agent PRIVATE
    LINKER:-z,initfirst,-z,now,-z,nodelete,-z,noexecstack,-z,defs
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Before glibc 2.34, thread keys are in libpthread, and dlopen is in libdl.
target_link_libraries(sonde-agent PRIVATE -pthread ${CMAKE_DL_LIBS})
set_target_properties(sonde-agent PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${SONDE_LIB_DIR}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_dependencies(sonde sonde-agent)
