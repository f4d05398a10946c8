# These need sonde's libraries, unlike the other programs here, which the benchmarks compile. They are not installed.
foreach(program generate_trace generate_profile analyse_trace)
    add_executable(${program} programs/${program}.c)
    target_link_libraries(${program} PRIVATE sonde_trace)
endforeach()

add_executable(time_replay programs/time_replay.c)
target_link_libraries(time_replay PRIVATE sonde_replay)

add_executable(generate_projections programs/generate_projections.c)
target_link_libraries(generate_projections PRIVATE PkgConfig::ZLIB)

add_executable(multiply_run programs/multiply_run.c)
target_link_libraries(multiply_run PRIVATE sonde_store)
