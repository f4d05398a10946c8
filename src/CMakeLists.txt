set(fastest "$<$<NOT:$<OR:$<CONFIG:Debug>,$<BOOL:${SONDE_SANITIZE}>>>:-O3>")

# Lowest first. Each layer may use only those that it links, and link only those before it; scripts/check-layers checks.
sonde_layer(stats)
sonde_layer(store PkgConfig::ZSTD PkgConfig::ZLIB)
sonde_layer(host)
if(PAPI_FOUND)
    set(sensors_left_out "/without_papi\\.c$")
    set_source_files_properties(sensors/papi.c PROPERTIES INCLUDE_DIRECTORIES "${PAPI_INCLUDE_DIR};${PFM_INCLUDE_DIR}")
else()
    set(sensors_left_out "/papi\\.c$")
endif()
sonde_layer(sensors sonde_host sonde_store ${CMAKE_DL_LIBS} PkgConfig::HWLOC)
target_sources(sonde_sensors PRIVATE gpu/cupti_finder.c) # so that the doctor finds what a run would
sonde_layer(plan sonde_host PkgConfig::ELFUTILS ${ZYDIS_LIBRARY} ${IBERTY_LIBRARY})
set_source_files_properties(plan/names.c PROPERTIES INCLUDE_DIRECTORIES ${IBERTY_INCLUDE_DIR})
sonde_layer(calls sonde_store)
sonde_layer(tuning PkgConfig::JANSSON)
sonde_layer(select sonde_tuning sonde_plan sonde_calls)
sonde_layer(monitor sonde_sensors sonde_select sonde_host sonde_store)
sonde_layer(crew sonde_store)
sonde_layer(analysis sonde_crew sonde_plan)
# Each row of each thread of a profile passes through these.
set_source_files_properties(store/payload.c store/varints.c analysis/sums.c PROPERTIES COMPILE_OPTIONS ${fastest})
set_source_files_properties(analysis/estimate.c analysis/merge.c analysis/own_time.c analysis/recording.c
    analysis/samples.c analysis/tally.c
    PROPERTIES COMPILE_OPTIONS "${fastest};-fno-trapping-math;-fno-tree-vectorize")
sonde_layer(trace sonde_analysis)
# A file may hold any number, and the sums of its events are too many to saturate.
target_compile_options(sonde_trace PRIVATE -fwrapv)
# An event passes through most of its files, and gains from inlining across them. Vectorised copies of structs that were
# just written field by field stall the processor.
target_compile_options(sonde_trace PRIVATE ${fastest} -fno-tree-vectorize)
set_target_properties(sonde_trace PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(trace/actor.c trace/call_begin.c trace/call_end.c trace/ledger.c trace/map.c trace/messages.c
    trace/sightings.c PROPERTIES UNITY_GROUP events)
set_source_files_properties(store/event_decoder.c store/event_encoder.c PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
set_source_files_properties(convert/projections_log.c convert/projections_pe.c
    PROPERTIES COMPILE_OPTIONS "${fastest};-fno-tree-vectorize")
sonde_layer(parallel sonde_trace)
sonde_layer(replay sonde_trace sonde_host PkgConfig::YAML)
target_compile_options(sonde_replay PRIVATE -fwrapv -ffp-contract=off) # so that every kernel gives the same bits
sonde_layer(calibrate sonde_replay ${CMAKE_DL_LIBS})
sonde_layer(render sonde_tuning sonde_parallel sonde_replay PkgConfig::JANSSON)
sonde_layer(experiment sonde_stats sonde_render sonde_host sonde_sensors PkgConfig::YAML PkgConfig::SQLITE)
sonde_layer(compare sonde_experiment)
sonde_layer(census sonde_render PkgConfig::SQLITE)
sonde_layer(query sonde_render)
sonde_layer(index sonde_query)
target_compile_options(sonde_index PRIVATE -fwrapv)
# So that the loops over pixels are vectorised.
set_source_files_properties(index/answer_timeline.c index/canvas.c
    PROPERTIES COMPILE_OPTIONS "${fastest};-fno-trapping-math")
if(PAGE_FILES)
    sonde_layer(server sonde_compare sonde_index PkgConfig::MICROHTTPD)
    add_dependencies(sonde_server page)
    set_source_files_properties(server/page.S PROPERTIES OBJECT_DEPENDS "${PAGE_FILES}" COMPILE_OPTIONS -Wa,-I${PAGE_DIR})
    target_sources(sonde_server PRIVATE server/page.S)
else()
    set(server_left_out ".")
    sonde_layer(server sonde_compare sonde_index)
endif()
if(OTF2_FOUND)
    set(convert_left_out "/without_otf2\\.c$")
else()
    set(convert_left_out "/otf2_[^/]*$")
endif()
if(ISAL_FOUND)
    string(APPEND convert_left_out "|/unzip_zlib\\.c$")
else()
    string(APPEND convert_left_out "|/unzip_isal\\.c$")
endif()
sonde_layer(convert sonde_parallel sonde_calls sonde_host PkgConfig::JANSSON $<$<BOOL:${OTF2_FOUND}>:PkgConfig::OTF2>
    $<$<BOOL:${ISAL_FOUND}>:PkgConfig::ISAL>)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
if(PAGE_FILES)
    list(FILTER cli_sources EXCLUDE REGEX "/without_viewer\\.c$")
else()
    list(FILTER cli_sources EXCLUDE REGEX "/view\\.c$")
endif()
add_executable(sonde ${cli_sources})
target_link_libraries(sonde PRIVATE sonde_server)
set_source_files_properties(cli/doctor.c PROPERTIES
    COMPILE_DEFINITIONS "SONDE_HAS_OTF2=$<BOOL:${OTF2_FOUND}>;SONDE_HAS_VIEWER=$<TARGET_EXISTS:page>")
target_link_libraries(sonde PRIVATE sonde_experiment sonde_calibrate sonde_render sonde_convert sonde_monitor)
target_link_libraries(sonde PRIVATE sonde_census)
set_target_properties(sonde PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SONDE_BIN_DIR})

add_subdirectory(events)
add_subdirectory(agent)
add_subdirectory(tuner)
add_subdirectory(gpu)
