# Like the agent, this runs within the program: it links only the C library, and no sanitizer.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sonde-tuner MODULE ${sources} ../tuning/learner.c ../tuning/routines.c)
target_link_libraries(sonde-tuner PRIVATE sonde_warnings -pthread ${CMAKE_DL_LIBS})
target_include_directories(sonde-tuner PRIVATE ${SONDE_ARCH})
target_compile_options(sonde-tuner PRIVATE -O2 -fvisibility=hidden -fno-math-errno -fno-stack-protector)
# Floating-point arguments and results pass through these three, which rules out libc's string functions too.
set_source_files_properties(call.c guards.c operands.c
    PROPERTIES COMPILE_OPTIONS "-mgeneral-regs-only;-ffreestanding")
target_link_options(sonde-tuner PRIVATE LINKER:-z,now,-z,nodelete,-z,noexecstack,-z,defs)
set_target_properties(sonde-tuner PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${SONDE_LIB_DIR})
add_dependencies(sonde sonde-tuner)
