add_subdirectory(unit)
add_subdirectory(scenarios)
add_subdirectory(viewer)
add_subdirectory(doubles)
add_subdirectory(fuzz)

# Whatever the build type, since every scenario plans libraries, and an emulator would take minutes over a large one.
if(CMAKE_CROSSCOMPILING)
    target_compile_options(sonde_plan PRIVATE -O2)
    target_compile_options(sonde_select PRIVATE -O1)
endif()
