# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# sonde import and export, and the event API, against otf2-print and each other.

need_otf2() {
    need_commands otf2-print
    "$sonde" doctor --json --counters page-faults >report.json
    holds 'any(.checks[]; .name == "otf2")' || fail "the doctor says nothing of OTF2"
    holds 'any(.checks[]; .name == "otf2" and .reason == null)' || skip "this sonde was built without OTF2"
}

need_shared_trace() {
    need_otf2
    shared=$checkout/../shared/data/otf2
    [[ -d $shared ]] || skip "the sample traces are not in ../shared/data/otf2"
}

# import PATH
import() {
    rm -rf run
    capture "$sonde" import "$1" -o run
    check_status 0
    ! grep -v '^sonde: ' err || fail "the import printed more than its own messages"
    report
}

# check_against_print ANCHOR: the report's calls and matrix are those in otf2-print's list of the events.
check_against_print() {
    otf2-print "$1" >printed 2>/dev/null
    check '[.mpi.calls[]? | [.name, .calls]] | sort == ($text | split("\n")
        | map(capture("^ENTER .*Region: \"(?<name>MPI_[^\"]*)").name) | group_by(.) | map([.[0], length]))' --rawfile text printed
    check '[.mpi.matrix[]? | [.messages, .bytes]] | sort == ($text | split("\n")
        | map(capture("^MPI_I?SEND +(?<from>[0-9]+) .*Receiver: [0-9]+ [^<,]*<(?<to>[0-9]+)>.* Length: (?<bytes>[0-9]+)"))
        | group_by([.from, .to]) | map([length, (map(.bytes | tonumber) | add)]) | sort)' --rawfile text printed
}

check_accepted() {
    local option
    for option in -A -G --silent; do
        otf2-print --warnings-as-errors "$option" "$1" >printed 2>complaints || fail "otf2-print $option: $(<complaints)"
        [[ ! -s complaints ]] || fail "otf2-print $option: $(<complaints)"
        ! grep -m 3 INVALID printed || fail "otf2-print $option found references that lead nowhere"
    done
}

# round_trip [OPTION]: `run` is exported and imported, and stays as it is.
round_trip() {
    rm -rf archive again
    "$sonde" export run --format otf2 -o archive "$@" 2>err
    check_accepted archive/traces.otf2
    "$sonde" import archive -o again 2>err
    "$sonde" report run --json --ranks "$@" | jq -e .mpi >before
    "$sonde" report again --json --ranks | jq .mpi >after
    check_same before after
}

# Slices nest, time goes forward, and each message is a flow that ends after it starts.
check_perfetto() {
    report
    "$sonde" export run --format perfetto >trace.json 2>err
    check '$file[0].traceEvents as $all | def phase($name): $all | map(select(.ph == $name));
        ($all | map(select(.ph != "M")) | group_by(.tid) | all(map(.ts) == (map(.ts) | sort)
            and ([foreach .[].ph as $phase (0; . + ({B: 1, E: -1}[$phase] // 0))] | min >= 0 and last == 0)))
        and (phase("B") | map(select(.cat == "call") | .args.calls // 1) | add) == (.mpi.calls | map(.calls) | add)
        and (phase("f") | length) == (.mpi.matrix | map(.messages) | add)
        and (phase("s") + phase("f") | group_by(.id) | all(length == 1 or (map(.ph) == ["s", "f"] and .[0].ts <= .[1].ts)))
        and (phase("M") | map(select(.name == "process_name" and (.args.name | test("^rank")))) | length) == .mpi.ranks
        ' --slurpfile file trace.json
}

# check_example PROGRAM: it finds the report's matrix.
check_example() {
    "$1" run >pairs 2>err
    check '.mpi.matrix | map([.from, .to, .messages, .bytes])
        == ($text | split("\n")[1:-1] | map([splits(" +") | tonumber?][:4]))' --rawfile text pairs
}

scenario_import_score_p() {
    local trace
    need_shared_trace
    for trace in "$shared"/pipit-*; do
        import "$trace"
        check_against_print "$trace/traces.otf2"
        check '.run.complete and .run.exit_code == null and .run.overhead.estimated_pct == null
            and (.run.imported_from | test("Score-P")) and calls("main") == 2 and .mpi.ranks == 2
            and .mpi.unmatched == 0 and .mpi.backwards == 0 and (.run.warnings | all(test("metric values")))'
        round_trip
    done
    "$sonde" export run --format folded >stacks
    check_text stacks '^main;MPI_Send [0-9]+$'
    touch -d yesterday again/launch
    "$sonde" report >text
    check_text text 'ping-pong-papi'
}

scenario_import_unbalanced() {
    need_shared_trace
    import "$shared/tracer-stencil4d-32"
    check_text err 'TRACER_WallTime_InLoop has an enter without a leave'
    check_against_print "$shared/tracer-stencil4d-32/traces.otf2"
    check '.run.complete == false and .mpi.ranks == 32 and (.machine.hosts | length) == 2 and .mpi.unmatched == 0'
    round_trip
    check_perfetto
}

scenario_import_gpu() {
    need_shared_trace
    import "$shared/fastotf2-mi300/traces.otf2"
    check '.run.complete and .run.processes == 1 and .run.threads == 3 and .mpi == null and warns("metric values .72584.")
        and ([.functions[].calls] | add) == 40 and (row("heavy_kernel").total_s | . > 4.7 and . < 4.8)'
    "$sonde" export run --format otf2 -o gpu.otf2
    check_accepted gpu.otf2
}

scenario_import_eztrace() {
    need_otf2
    need_commands eztrace
    need_mpi openmpi mpi_waits 3
    capture "${launch[@]}" eztrace -t openmpi "$program"
    check_status 0
    import ./*_trace
    check_against_print ./*_trace/eztrace_log.otf2
    check '.run.complete and .mpi.ranks == 3 and .mpi.unmatched == 0 and .mpi.backwards == 0
        and (.run.imported_from | test("EZTrace")) and all(.mpi.waits[]; . > 0)'
    round_trip
}

all_modes_converted() {
    need_otf2
    need_mpi "$1" mpi_modes 3
    profile --trace --exclude 'truth_*' --exclude mix -- "${launch[@]}" "$program"
    check_status 0
    round_trip --no-compensation
    round_trip
    # All but what OTF2 has no record for is in standard ones.
    otf2-print archive/traces.otf2 >printed
    check_text printed ^MPI_{SEND,ISEND,RECV,IRECV,ISEND_COMPLETE,COLLECTIVE_END}\  ^RMA_{PUT,GET,ATOMIC,COLLECTIVE_END} \
        ^NON_BLOCKING_COLLECTIVE_COMPLETE ^IO_OPERATION_COMPLETE
    ! grep -m 3 -E '"sonde::event".* Value: (5|6|7|13|14|15)$' printed || fail "a message is in no standard record"
    # Each rank has used MPI_COMM_SELF. Had one's key been another communicator's too, it or a member would be missing.
    otf2-print -G archive/traces.otf2 >defined
    check_text defined 'COMM_LOCATIONS.* 3 Members' "COMM_GROUP.* 1 Member: "{0,1,2}' '
}

scenario_openmpi_converted() { all_modes_converted openmpi; }
scenario_mpich_converted() { all_modes_converted mpich; }

scenario_perfetto_and_example() {
    need_mpi openmpi mpi_waits 3
    profile --trace -- "${launch[@]}" "$program"
    check_perfetto
    check 'any($file[0].traceEvents[]; .name == "before_sending")' --slurpfile file trace.json
    check_example "$build/examples/message_times"
}

scenario_crashed_run_converted() {
    need_otf2
    need_mpi openmpi mpi
    profile --trace -- "${launch[@]}" "$program" crash
    wait_until no_monitor_is_left
    round_trip
    "$sonde" report again --json >report.json
    check '.run.complete == false'
}

scenario_export_refusals() {
    local format
    need_otf2
    profile -- "$bin/recursion"
    for format in otf2 perfetto; do
        capture "$sonde" export run --format "$format" -o result
        check_status 1
        check_text err 'no trace.*--trace'
    done
    profile --trace --budget off -- "$bin/recursion"
    mkdir folder
    echo precious | tee file >folder/file
    for format in 'otf2 -o folder' 'otf2 -o file' 'perfetto -o file'; do
        # shellcheck disable=SC2086 # it is three words
        capture "$sonde" export run --format $format
        check_status 1
        check_text err 'exists already'
    done
    [[ $(cat file folder/*) == $'precious\nprecious' ]] || fail "something was overwritten"
    capture "$sonde" export run --format perfetto -o /dev/full
    check_status 1
    check_text err 'No space left'
    for format in otf2 perfetto; do
        status=0
        (ulimit -f 1 && exec "$sonde" export run --format "$format" -o result) 2>err || status=$?
        check_status 1
        check_text err 'cannot write to result: .*(large|big)'
    done
    [[ ! -e result && -z $(find . -name '.sonde-*') ]] || fail "a failed export left something behind"
    capture "$sonde" export run --format otf2
    check_status 2
    capture "$sonde" import run
    check_status 2
}

# The example is built as its comment says, against an installation.
scenario_events_installed() {
    need_commands cc pkg-config cmake nm
    need_unsanitized "so its library can't be linked to a plain program"
    need_mpi openmpi mpi_waits 3
    cmake --install "$build" --prefix "$folder/prefix" >/dev/null
    nm -D --defined-only prefix/lib/libsonde-events.so | grep -v -e ' sonde_event' -e SONDE_EVENTS_1$ >strays || true
    [[ ! -s strays ]] || fail "the library exports more than its API: $(<strays)"
    # shellcheck disable=SC2046 # the flags are several words
    cc -std=c99 -pedantic -Wall -Werror "$checkout/examples/message_times.c" -o example \
        $(PKG_CONFIG_PATH=$folder/prefix/lib/pkgconfig pkg-config --cflags --libs sonde-events)
    profile --trace -- "${launch[@]}" "$program"
    report
    check_example ./example
}
