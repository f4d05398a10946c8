# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# How programs end, and what is left of the run when they or the monitor end badly.

# ends_with STATUS STEP...
ends_with() {
    native_status=$1
    harmless steps work "${@:2}"
    check '.run.exit_code == $status' --argjson status "$1"
}

scenario_exit_status() { ends_with 3 exit=3; }
scenario_exit_at_once() { ends_with 4 _exit=4; }
scenario_exit_from_thread() { ends_with 5 exit-from-thread=5; }

check_killed_run() {
    report
    check_calls whole
    check '.run.complete == false and .run.exit_code == $status' --argjson status "$native_status"
}

# dies_of SIGNAL PROGRAM [ARGUMENT...]
dies_of() {
    local budget
    need_program "$2"
    native_status=$((128 + $(kill -l "$1")))
    native "$bin/$2" "${@:3}"
    for budget in off 1; do
        profile --budget "$budget" -- "$bin/$2" "${@:3}"
        check_as_native
        check_killed_run
    done
}

scenario_segfault() { dies_of SEGV steps work thread crash=segfault; }
scenario_abort() { dies_of ABRT steps work thread crash=abort; }
scenario_kills_itself() { dies_of KILL steps work thread crash=kill; }
scenario_uncaught_exception() { dies_of ABRT uncaught_cxx; }

# A shell can't tell death by a signal from exit(128 + signal), but xargs can.
scenario_dies_of_the_same_signal() {
    wrapper=(xargs)
    profile -- "$bin/steps" crash=segfault
    check_text err 'terminated by signal 11$'
    profile -- "$bin/steps" exit=139
    check_status 123
}

# signalled SIGNAL group|sonde|program
signalled() {
    native_status=$((128 + $(kill -l "$1")))
    start -- "$bin/steps" work mark=ready await=never
    await ready
    case $2 in
    group) kill "-$1" -- "-$job" ;;
    sonde) kill "-$1" "$job" ;;
    program) kill "-$1" "$(<ready)" ;;
    esac
    finish
    check_status "$native_status"
    check_killed_run
    wait_until no_monitor_is_left
}

scenario_ctrl_c() { signalled INT group; }
scenario_hangup() { signalled HUP group; }
scenario_terminated_through_sonde() { signalled TERM sonde; }
scenario_program_killed() { signalled KILL program; }

scenario_other_signals_through_sonde() {
    local name
    for name in RTMIN RTMIN+3 RTMAX ALRM XCPU PWR; do
        rm -f ready
        signalled "$name" sonde
    done
}

# `sonde run` is held until the program has had the group's signal, so that a second one could not merge with it.
scenario_group_signal_arrives_once() {
    start -- "$bin/steps" work count-signals await=never
    await ready
    kill -STOP "$job"
    kill -USR1 -- "-$job"
    await signalled
    kill -CONT "$job"
    kill -USR2 "$job"
    finish
    check_status 0
    check_text out '^1 signals$'
}

scenario_everything_killed() {
    start -- "$bin/steps" work dlopen mark=ready await=never
    await ready
    wait_until live_report_holds 'calls("plugin_work") == 1'
    signal_monitor KILL
    kill -KILL -- "-$job"
    finish
    report
    check_calls whole
    check '.run.complete == false and (.run.warnings | length > 0)'
}

scenario_monitor_outlives_process_group() {
    start -- "$bin/steps" work mark=ready await=never
    await ready
    kill -KILL -- "-$job"
    finish
    wait_until no_monitor_is_left
    report
    check_calls whole
    check '.run.complete == false'
}

scenario_child_outlives_command() {
    start -- "$bin/steps" work detach mark=ready await=go work dlopen fork mark=done
    await ready
    wait "$job" || fail "sonde run failed"
    touch go
    await 'done'
    wait_until no_monitor_is_left
    report
    check 'calls("work") >= 1 and .run.exit_code == 0'
    check 'calls("work") == 3 or (.run.warnings | length > 0)'
}

# Both children first run after their parent has gone. The monitor gives up on one that waits for the run's end.
scenario_children_that_run_late() {
    mkfifo first second answer
    local script='"$0" first second; for child; do echo >"$child"; read -r <answer; done'
    profile -- bash -c "$script" "$bin/late_children" first second
    report
    check 'calls("work") == 2 and (warns("forked child") | not)'

    profile -- bash -c "$script" "$bin/late_children" first
    wait_until no_monitor_is_left
    echo >second
    read -r <answer
    report
    check 'calls("work") == 1 and warns("forked child had not run")'
}

# survives_monitor SIGNAL: the program goes on to do all that would normally need the monitor.
survives_monitor() {
    local steps=("$bin/steps" work mark=ready await=go work=300000 thread dlopen fork exec work dlopen say=done exit=3)
    native_status=3
    touch go
    native "${steps[@]}"
    rm go ready

    start --budget off -- "${steps[@]}"
    wait_until live_report_holds 'calls("mix") == 1000'
    signal_monitor "$1"
    touch go
    finish
    check_as_native_but_for_messages
    report
}

loses_monitor() {
    survives_monitor "$1"
    check '.run.complete == false and calls("mix") >= 1000'
}

scenario_monitor_killed() { loses_monitor KILL; }
scenario_monitor_stopped() { loses_monitor STOP; }

# A batch system warns every process of a job with SIGTERM, and the monitor must see the program out.
scenario_monitor_outlasts_sigterm() {
    survives_monitor TERM
    check_profile exact
}

# The disk is a small tmpfs that only this scenario's processes see. It fills while the program runs.
scenario_full_disk() {
    local private=(unshare --mount --map-root-user)
    mkdir disk
    "${private[@]}" mount -t tmpfs tmpfs disk 2>/dev/null || skip "a private tmpfs can't be mounted here"
    local steps=("$bin/steps" work mark=ready await=go dlopen fork exec work say=done)
    for _ in {1..200}; do
        steps+=(thread fork)
    done
    touch go
    native "${steps[@]}"
    rm go ready

    capture "${private[@]}" bash -c '
        mount -t tmpfs -o size=256k tmpfs disk
        SONDE_CACHE_DIR=$PWD/disk/cache "$0" run -o disk/run --quiet -- "$@" &
        until "$0" report disk/run --csv 2>/dev/null | grep -q ^mix, || ! kill -0 $!; do sleep 0.05; done
        cat /dev/zero >disk/filler 2>/dev/null
        touch go
        wait $!
        status=$?
        cp -r disk/run run
        exit $status' "$sonde" "${steps[@]}"
    check_as_native_but_for_messages
    report
    if holds '.run.complete'; then
        check 'calls("work") == 403'
    else
        check_text err '^sonde: .*No space'
        check 'calls("mix") >= 1000'
    fi
}

# Beyond the limit a write raises SIGXFSZ, and so does sizing a memory file.
scenario_file_size_limit() {
    wrapper=(bash -c 'ulimit -f 1 && exec "$@"' -)
    native "$bin/steps" work dlopen thread fork exec say=done
    profile -- "$bin/steps" work dlopen thread fork exec say=done
    check_as_native_but_for_messages
    report
    if holds '.run.complete'; then
        check_calls exact
    else
        check 'warns("ulimit -f")'
    fi
}

# Sets $file and $bytes, and keeps a copy in `whole`.
make_run_to_spoil() {
    start -- "$bin/steps" work await=go work dlopen
    wait_until live_report_holds 'calls("mix") == 1000'
    touch go
    finish
    check_profile exact
    file=$(echo run/*.sonde)
    bytes=$(stat -c %s "$file")
    cp "$file" whole
}

# A report on a spoilt run may lack anything, but must say so, and must invent nothing.
check_spoilt_run() {
    capture "$sonde" report run --json
    if ((status == 1)); then
        check_text err '^sonde: '
        return
    fi
    check_status 0
    mv out report.json
    check '.run.complete == false and (.run.warnings | length > 0) and (calls("mix") // 0) <= 2000'
}

scenario_truncated_run() {
    local size
    make_run_to_spoil
    for ((size = 0; size < bytes; size += bytes / 12)); do
        head -c "$size" whole >"$file"
        check_spoilt_run
    done
    head -c "$((bytes - 1))" whole >"$file"
    report
    check '.run.complete == false and warns("\\.sonde") and (.run.command | length > 0)'
}

scenario_damaged_run() {
    local offset
    make_run_to_spoil
    for ((offset = 0; offset < bytes - 8; offset += bytes / 12)); do
        cp whole "$file"
        printf 'damaged!' | dd of="$file" bs=1 seek="$offset" conv=notrunc status=none
        check_spoilt_run
    done
    { cat whole && echo 'rubbish after the last chunk'; } >"$file"
    report
    check_calls whole
    check 'warns("\\.sonde")'
}
