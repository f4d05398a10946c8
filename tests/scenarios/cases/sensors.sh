# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# The machine, resources, counters and energy of real runs, and `sonde doctor`.

first_cpu() {
    sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status
}

scenario_resources_are_recorded() {
    profile -- "$bin/resources"
    report --resources
    check '.resources | .cpu_s > 0 and .cpu_quality == "exact" and .page_faults >= 8000 and .page_faults < 12000
        and .max_rss_bytes >= 8000 * 4096 and .max_rss_bytes < 12000 * 4096 and .context_switches >= 50
        and .written_bytes >= 1000000 and .written_bytes < 1010000 and .counters == {}'
    check '[.resources.tracks[] | select(.part == "program").name] | contains(["cpu", "memory", "faults", "written"])'
    check '.resources.tracks[] | select(.name == "written") | [.points[] | (.[1] - .[0]) * .[2]] | add / 1e6 | round == 1'
    "$sonde" report run --resources --machine >report.txt
    check_text report.txt '^peak memory +3[0-9.]+ MiB' '^memory, program' '^cpu.name' 'libc\.so'
}

# The kernel adds a child's I/O to its parent's, and a pid's sums go on across an exec.
scenario_resources_count_once() {
    need_samples
    profile --counters page-faults -- bash -c '"$0" forked; exec "$0"' "$bin/resources"
    report
    check '.resources | .written_bytes >= 3000000 and .written_bytes < 3010000 and .max_rss_bytes < 12000 * 4096
        and (.page_faults, .counters["page-faults"] | . >= 24000 and . < 31000)'
}

scenario_resources_of_unusual_endings() {
    profile -- "$bin/resources" killed
    report
    check '.resources | .page_faults >= 8000 and .max_rss_bytes >= 8000 * 4096'
}

scenario_machine_is_recorded_without_secrets() {
    need_commands readelf
    mkdir .git
    echo 0123456789abcdef0123456789abcdef01234567 >.git/HEAD
    AWS_SECRET_ACCESS_KEY=hunter2 OMP_API_TOKEN=hunter2 UCX_NOTE=hunter2 NCCL_NET=https://me:hunter2@host OMP_PLACES=cores \
        LOADEDMODULES=gcc/12:fftw/3 SLURM_JOB_PARTITION=debug profile -- env OMP_NUM_THREADS=3 "$bin/resources"
    report --resources --machine
    ! grep -q hunter2 report.json run/launch || fail "a secret is in the run: $(grep hunter2 report.json)"
    check '.machine.hosts[0].facts | .["env.OMP_NUM_THREADS"] == "3" and .["env.OMP_PLACES"] == "cores"
        and .modules == "gcc/12:fftw/3" and .["job.slurm.partition"] == "debug" and .["kernel.release"] == $kernel
        and (.["git.commit"] | startswith("0123")) and (.["topology.cores"] | tonumber) >= 1
        and .["program.resources.build_id"] == $id and (.["program.resources.compiler"] | test("GCC|clang"))
        and has("library.libc.so.6.build_id") and has("binding.program")' \
        --arg kernel "$(uname -r)" --arg id "$(readelf -n "$bin/resources" | sed -n 's/.*Build ID: //p')"
}

scenario_counters_by_region_and_function() {
    need_samples
    profile --counters page-faults,task-clock --counters no-such-event,ipc --functions nap -- "$bin/resources"
    check_same /dev/null err
    report --resources
    check '.resources.counters | .["page-faults"] >= 8000 and .["page-faults"] < 11000 and .["no-such-event"] == null
        and .instructions != 0'
    check 'warns("no-such-event.*unavailable") and .run.complete'
    check '.resources.regions[] | select(.name == "touch") | .counter_details["page-faults"].high >= 8000'
    check '.resources.regions[] | select(.name == "rest") | .counter_details["page-faults"].low < 200'
    check '.resources.functions[0].name == "nap" and any(.resources.tracks[]; .name == "page-faults")'
    capture "$sonde" run --counters page-faults,,cs -- true
    check_status 2
}

scenario_counters_through_papi() {
    need_samples
    "$sonde" doctor --json --counters perf::PAGE-FAULTS >report.json
    holds 'all(.checks[].reason; . == null or (test("without PAPI|PAPI could not be loaded") | not))' ||
        skip "PAPI is not installed"
    profile --counters perf::PAGE-FAULTS,page-faults,PAPI_TOT_INS -- "$bin/resources"
    check_same /dev/null err
    report
    check '.resources.counters | .["perf::PAGE-FAULTS"] >= 8000 and .PAPI_TOT_INS != 0
        and (.["perf::PAGE-FAULTS"] - .["page-faults"] | fabs) < 20'
    check 'all(.machine.hosts[0].facts | keys[]; test("papi") | not)'
    SONDE_PAPI=/no/such/library profile --counters PAPI_L1_DCM,page-faults -- true
    report
    check '.resources | .counters["page-faults"] > 0 and .counter_details.PAPI_L1_DCM.quality == "unavailable"'
}

# Unlike 7.0, this version starts without hardware counters, and lists presets that can't be counted.
scenario_counters_through_papi_7_2() {
    need_samples
    [[ -e $build/tests/doubles/real/PAPI_7_2 ]] || skip "CMake found no PAPI 7.2; scripts/fetch-for-tests gets it"
    SONDE_PAPI=$(realpath "$build/tests/doubles/real/PAPI_7_2") \
        profile --counters perf::PAGE-FAULTS,perf::TASK-CLOCK,PAPI_TOT_INS -- "$bin/resources"
    check_same /dev/null err
    report
    ! holds 'warns("without PAPI")' || skip "this sonde was built without PAPI"
    check '.resources.counters | .["perf::PAGE-FAULTS"] >= 8000 and .["perf::PAGE-FAULTS"] < 11000
        and .["perf::TASK-CLOCK"] > 0 and .PAPI_TOT_INS != 0'
}

# Where the kernel would answer 0.
scenario_counters_without_privilege() {
    need_samples
    need_other_user
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "kernel.perf_event_paranoid is not 2"
    chmod a+w .
    wrapper=("${as_nobody[@]}" env "SONDE_CACHE_DIR=$folder/nobodys-cache")
    profile --counters cs,faults -- sleep 0.01
    report
    check '.resources | .counters.cs == null and .counters.faults > 0 and .context_switches > 0'
}

scenario_energy_from_a_recorded_tree() {
    local zone=tree/sys/class/powercap/intel-rapl:0
    mkdir -p $zone
    echo package-0 >$zone/name
    echo 99999999 >$zone/max_energy_range_uj
    echo 90000000 >$zone/energy_uj
    # The command waits until the run has a reading, and then lets the count wrap.
    SONDE_SENSOR_ROOT=$PWD/tree profile -- bash -c '
        until env -u LD_PRELOAD "$0" report run --json | grep -q "\"powercap\""; do sleep 0.1; done
        echo 32000000 >next && mv next "$1/energy_uj"' "$sonde" $zone
    report
    check '.resources | .energy_j == 42 and .energy.covers == ["package"] and .energy.dram_j == null'
    SONDE_SENSOR_ROOT=$PWD/nothing profile -- true
    report
    check '.resources | .energy_j == null and .energy_quality == "unavailable" and (.energy.reason | length > 0)'
}

scenario_crowded_processors_are_told() {
    need_commands taskset
    profile -- taskset -c "$(first_cpu)" "$bin/resources" crowd
    report
    check 'warns("oversubscribed.*threads wanted 1 CPU")'
    need_mpi openmpi mpi
    OMPI_MCA_mpi_yield_when_idle=1 profile --counters faults -- "${launch[@]}" taskset -c "$(first_cpu)" "$program"
    report --ranks --resources
    check '[.resources.tracks[] | [.name, .part, .number, .rank]] | length == (unique | length)'
    check 'warns("Ranks 0 and 1 share a core") and (.machine.hosts[0].facts["mpi.version"] | test("^[0-9]+[.]"))'
    check '[.resources.ranks[] | select(.cpus == $cpu and .cpu_s > 0 and .counters.faults != 0).rank] == [0, 1]' \
        --arg cpu "$(first_cpu)"
}

scenario_doctor() {
    mkdir -p tree/sys/cray/pm_counters
    echo "5 J 1 us" >tree/sys/cray/pm_counters/energy
    SONDE_SENSOR_ROOT=$PWD/tree capture "$sonde" doctor
    check_status 0
    check_same /dev/null err
    check_text out '^works +functions' '^unavailable +energy of packages' 'administrator' 'do not move'
    "$sonde" doctor --json --counters faults >report.json
    check 'all(.checks[]; .works == (.reason == null)) and any(.checks[]; .name == "topology" and .works)'
}
