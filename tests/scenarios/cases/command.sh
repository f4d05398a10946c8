# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# `sonde run` as a command: its statuses and messages, what it can start, and what it can't measure.

# refused STATUS ARGUMENT...
refused() {
    capture "$sonde" "${@:2}"
    check_status "$1"
    check_text err '^sonde: '
    [[ ! -e ran && ! -s out ]] || fail "the command ran, or something was printed on stdout"
}

scenario_wrong_usage() {
    refused 2 no-such-command
    refused 2 run
    refused 2 run --no-such-option -- touch ran
    refused 2 run --budget much -- touch ran
    refused 2 run --budget -1 -- touch ran
    refused 2 run --policy no-such-policy -- touch ran
    refused 2 run --functions @no-such-group -- touch ran
    refused 2 report --no-such-option
    ! compgen -G 'sonde-*' || fail "wrong usage left a run behind"
}

scenario_wrong_usage_of_a_good_run() {
    profile -- "$bin/steps" work
    refused 2 report run run
    refused 2 report run --top 0
    refused 2 report run --top many
    refused 2 report run --function
    refused 2 report run --json --csv
    refused 2 report run --csv --ranks
    refused 2 top run run
    refused 2 top run --no-such-option
    refused 2 export run
    refused 2 export run --format no-such-format
    refused 2 export run run --format folded
    refused 2 export run --format folded --no-such-option
}

scenario_readers_take_a_variant_or_say_what_to_name() {
    local reader words
    "$sonde" bench --quiet -o study --runs 1 --warmup 0 --set n=1,2 -- true '{n}' >/dev/null
    for reader in top predict 'export --format folded'; do
        read -ra words <<<"$reader"
        refused 2 "${words[@]}" study
        check_text err 'several variants' '^  study:n=2$'
        refused 2 "${words[@]}" study:n=3
        refused 1 "${words[@]}" missing
        check_text err 'a run is the folder that'
    done
    "$sonde" report study:n=2 --json >report.json
    check '.run.command == ["true", "2"]'
    refused 1 compare study missing
    check_text err 'name folders that'
}

scenario_readers_succeed_unless_they_cannot_write() {
    local reader words
    profile -- "$bin/workload"
    for reader in report 'report --json' 'report --csv' top 'export --format folded'; do
        read -ra words <<<"$reader"
        capture "$sonde" "${words[@]}" run
        check_status 0
        check_text out heavy
        capture sh -c 'exec "$@" >/dev/full' - "$sonde" "${words[@]}" run
        check_status 1
        check_text err '^sonde: .*No space'
    done
    refused 1 export run --format folded -o no-such-folder/file
    refused 1 report run --function no_such_function
}

scenario_unreadable_run() {
    local reader words
    mkdir empty
    echo text >file
    for reader in report top 'export --format folded'; do
        read -ra words <<<"$reader"
        refused 1 "${words[@]}" no-such-run
        refused 1 "${words[@]}" empty
        refused 1 "${words[@]}" file
        refused 1 "${words[@]}"
    done
}

scenario_command_cannot_run() {
    touch not-executable
    refused 127 run -o run1 -- no-such-command-anywhere
    refused 127 run -o run2 -- ./no-such-file
    refused 126 run -o run3 -- ./not-executable
    refused 126 run -o run4 -- /
    wait_until no_monitor_is_left
}

scenario_run_cannot_be_made() {
    touch file
    refused 125 run -o file/run -- touch ran
}

scenario_existing_run_is_kept() {
    profile -- "$bin/steps" work
    cksum run/* >before
    refused 125 run -o run -- touch ran
    cksum run/* >after
    check_same before after
}

scenario_summary_and_default_run() {
    capture "$sonde" run -- "$bin/steps" work
    capture "$sonde" run -- "$bin/workload"
    check_status 0
    check_text err heavy
    ! grep -qv '^solve_pressure' out || fail "sonde printed on stdout"
    "$sonde" report --json >report.json
    check 'calls("heavy") == 5 and calls("work") == null'
}

scenario_paths_with_spaces() {
    mkdir 'my programs'
    cp -r "$bin/plugins" 'my programs'
    cp "$bin/steps" 'my programs/an app'
    capture "$sonde" run -o 'my run: né 1' --quiet -- 'my programs/an app' work dlopen 'say=two "words"' exec work
    check_status 0
    mv 'my run: né 1' run
    check_profile exact
    check 'row("work").module == "an app" and .run.command[3] == "say=two \"words\""'
}

# LD_PRELOAD has no way to quote a space.
scenario_installed_under_a_space() {
    mkdir -p 'my tools'/{bin,lib,share}
    cp "$sonde" 'my tools/bin'
    cp -r "$build/lib/sonde" 'my tools/lib'
    cp -r "$build/share/sonde" 'my tools/share'
    sonde="$folder/my tools/bin/sonde"
    harmless steps work exec work
}

scenario_script() {
    printf '#!/bin/sh\n"%s" work\nenv nice "%s" work\nexec "%s" work\n' "$bin/steps"{,,} >script
    chmod +x script
    unharmed ./script
    check 'modules | any(test("^(sh|dash|bash|env|nice)$")) | not'
    check '.run.processes == 3'
}

scenario_script_without_interpreter() {
    printf '"%s" work\nexit 6\n' "$bin/steps" >script
    chmod +x script
    native_status=6
    unharmed ./script
}

scenario_through_the_loader() {
    unharmed /lib64/ld-linux-x86-64.so.2 "$bin/steps" work dlopen
}

# A monitor that kept the pipe open would hold `cat` for as long as it lives.
scenario_pipe_is_not_held() {
    start -- "$bin/steps" work mark=ready await=go
    await ready
    ls -l "/proc/$(monitors)/fd" >descriptors
    touch go
    finish
    check_status 0
    ! grep -E "$folder/(out|err)$" descriptors || fail "the monitor holds the program's stdout or stderr"
    wait_until no_monitor_is_left
}

scenario_static_binary() {
    need_program static
    native_status=3
    native "$bin/static"
    profile -- "$bin/static"
    check_as_native_but_for_messages
    report
    check 'warns("static") and .run.exit_code == 3 and calls("mix") == null'
    capture "$sonde" run -o run2 -- "$bin/static"
    check_text err 'static(ally)? '
}

scenario_setuid_binary() {
    need_other_user
    cp "$bin/steps" privileged
    chown 65534 privileged
    chmod u+s privileged
    native ./privileged print-user
    grep -q 'user 65534' native.out || skip "this file system ignores the setuid bit"
    profile -- ./privileged print-user
    check_as_native_but_for_messages
    report
    check 'warns("set-?u(ser-)?id")'
    capture "$sonde" run -o run2 -- ./privileged print-user
    check_text err 'set-?u(ser-)?(id|ID)'
}

scenario_sampling_refused() {
    wrapper=("$bin/perf_events")
    "${wrapper[@]}" true || skip "seccomp filters are not allowed here"
    harmless workload
    check '.functions[0].name == "heavy" and warns("sampl")'
}
