# The readers on changed inputs: a fixed sample as tests, and with SONDE_FUZZ a search by libFuzzer (`make fuzz`).
add_library(fuzz_targets OBJECT extremes.c mutate.c target.c target_plan.c target_runs.c target_texts.c use_run.c)
target_link_libraries(fuzz_targets PUBLIC sonde_index sonde_convert)
target_link_options(fuzz_targets PUBLIC
    LINKER:--wrap=draft_make_one,--wrap=crc32_z,--wrap=ZSTD_compressCCtx,--wrap=ZSTD_decompressDCtx)
target_compile_definitions(fuzz_targets PUBLIC
    TEST_SOURCE_DIR="${PROJECT_SOURCE_DIR}" TEST_BINARY_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(fuzz_targets plan_fixtures)

add_executable(fuzz_seeded seeded.c)
target_link_libraries(fuzz_seeded PRIVATE fuzz_targets)
foreach(test file:50 rows:50 projections:50 statistics:50 quantity:20000 machine:2000 plan:500)
    string(REPLACE ":" ";" arguments ${test})
    list(GET arguments 0 name)
    add_test(NAME fuzz.${name} COMMAND fuzz_seeded ${arguments})
    set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 300)
endforeach()

add_library(fuzz_entries OBJECT libfuzzer.c)
target_link_libraries(fuzz_entries PUBLIC sonde_base)
if(SONDE_FUZZ)
    add_executable(fuzzer $<TARGET_OBJECTS:fuzz_entries>)
    target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()
