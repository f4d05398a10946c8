# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Runs outlast their writer's death, and their writer's release.

# killed_at_random COUNT: the program, `sonde run` and the monitor all die at once, as at the end of a batch job.
killed_at_random() {
    local turn monitor options=('--budget=1' '--trace' '--budget=off')
    RANDOM=1
    for ((turn = 0; turn < $1; turn++)); do
        start "${options[turn % 3]}" -- bash -c 'while "$0" work thread; do :; done' "$bin/steps"
        until [[ -e run/launch ]]; do kill -0 "$job"; done
        sleep "$((RANDOM % 1500 >> RANDOM % 8))e-3"
        # shellcheck disable=SC2046 # there may be none yet
        kill -KILL -- "-$job" $(monitors)
        finish 2>/dev/null
        for monitor in $(monitors); do
            kill -KILL "$monitor" 2>/dev/null || true
        done
        wait_until no_monitor_is_left
        report --paths --ranks --timeline
        check '.run.complete == false and (warns("damaged") | not)'
        "$sonde" report run >out
    done
}

write_first_events() {
    local file=$checkout/tests/fixtures/format-1/mpi/node1.sonde at=0 bytes kind
    while read -r _ _ _ kind _ _ _ _ bytes < <(od -An -w18 -tu2 -j "$at" -N 18 "$file") && ((kind != 2)); do
        at=$((at + 32 + bytes))
    done
    dd if="$file" of=run/node1.sonde bs=1 skip="$at" count=$((32 + bytes)) status=none
}

scenario_killed_at_random_moments() {
    killed_at_random 6
    # The first moments, which chance may miss: no file, an empty one, and one with only a chunk of events.
    rm -rf run
    mkdir run
    cp "$checkout/tests/fixtures/format-1/mpi/launch" run
    local moment
    for moment in : 'touch run/node1.sonde' write_first_events; do
        $moment
        touch -d yesterday run/*
        report
        check '.run | .complete == false and .running == false and .warnings != []'
    done
}

# released NAME FILTER
released() {
    rm -rf run
    cp -r "$checkout/tests/fixtures/format-1/$1" run
    report
    check '.run.complete and (.functions | length > 0) and .machine.hosts[0].name == "node1" and .resources.cpu_s > 0'
    check "$2"
    "$sonde" report run >out
}

# The figures are the programs' own. tests/unit/store/test_released.c checks that no value is lost.
scenario_runs_of_format_1_open() {
    released hybrid '.mpi.ranks == 2 and (.openmp.regions | length) == 1 and .injection != null'
    released charm '.charm | [.pes, .chares.created, .migrations.count] == [2, 31, 4]'
    released gpu '.gpu | [.kernel_calls, .kernel_s] == [55, 0.0125]'
    released tuned 'any(.tuning[]; .function == "cblas_dgemm" and .calls == 6000)'
    released mpi '.mpi | .ranks == 3 and .unmatched == 0 and any(.matrix[]; [.from, .to, .messages, .bytes] == [1, 2, 3, 12])'
    check '.mpi.waits.late_sender_s > 0.3 and .resources.counters["page-faults"] == 3890'
    "$sonde" predict run --add-latency 1s --json >report.json
    check '.predicted_s > .measured_s + 1'
}
