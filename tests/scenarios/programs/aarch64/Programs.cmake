# The programs that only AArch64 has, for cases/aarch64/.
set(signed -mbranch-protection=standard)
program(exceptions_signed FROM exceptions.cpp FLAGS -mbranch-protection=pac-ret+leaf)
program(cancellation_signed FROM cancellation.c FLAGS -fexceptions -mbranch-protection=pac-ret+b-key)
foreach(name backtrace coroutines return_address tail_calls)
    program(${name}_signed FROM ${name}.c FLAGS ${signed})
endforeach()

program(guarded_library SHARED FROM aarch64/guarded_library.c FLAGS ${signed} LINK -nostdlib)
program(guarded FROM aarch64/guarded.c FLAGS -fopenmp LINK scenario_guarded_library)

# Libraries are mapped in the order in which they are named, so these have no free memory within reach.
program(ballast_before SHARED FROM aarch64/ballast.c)
program(ballast_after SHARED FROM aarch64/ballast.c)
program(far_library SHARED FROM aarch64/single_step.S aarch64/entries.S LINK -Wl,-Bsymbolic)
set_target_properties(scenario_far_library PROPERTIES LINKER_LANGUAGE C)
set(far -Wl,--no-as-needed scenario_ballast_before scenario_far_library scenario_guarded_library gomp c scenario_ballast_after)
program(entries_far FROM entries.c aarch64/veneers.c LINK ${far})
program(single_step_far FROM aarch64/single_step.c FLAGS -fno-plt LINK ${far}) # a PLT has no unwind rules
program(guarded_far FROM aarch64/guarded.c FLAGS -fopenmp LINK ${far})

add_library(scenario_scalable OBJECT aarch64/scalable.c)
target_compile_options(scenario_scalable PRIVATE ${options} -march=armv8.2-a+sve)
set(vector_objects scenario_scalable)
