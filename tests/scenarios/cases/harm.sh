# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Never harm the program. Each program's opening comment says what the hazard is.

# Unwinding
scenario_exceptions() { harmless exceptions_cxx; }
scenario_exceptions_static_runtime() { harmless exceptions_static_runtime; }
scenario_exceptions_clang() { harmless exceptions_clang; }
scenario_cancellation() { harmless cancellation; }
scenario_cancellation_landing_pads() { harmless cancellation_with_landing_pads; }
scenario_cancellation_destructors() { harmless cancellation_cxx; }
scenario_backtrace() { harmless backtrace; }
scenario_return_address() { harmless return_address; }

scenario_exceptions_llvm_runtime() { timed_only_on_x86_64 exceptions_llvm_runtime; }

scenario_exceptions_static_llvm_unwind() {
    timed_only_on_x86_64 exceptions_static_llvm_unwind
    stripped_is_timed_only_on_x86_64 exceptions_static_llvm_unwind "LLVM's libunwind, in app"
}

scenario_exceptions_nameless_unwinder() {
    stripped_is_timed_only_on_x86_64 exceptions_static_runtime 'app may have an unwinder of its own'
}

# This unwinder overwrites saved return addresses, so no call may be timed.
scenario_exceptions_nongnu_unwind() {
    [[ $processor == x86_64 ]] || skip "this unwinder is built to handle exceptions only on x86-64"
    only_counted exceptions_nongnu_unwind
}

scenario_exceptions_nameless_nongnu_unwind() {
    need_program exceptions_like_nongnu
    profile --budget off -- "$bin/exceptions_like_nongnu"
    check_status 0
    report
    check 'warns("not timed.*nongnu") and any(.functions[]; .calls > 100) and all(.functions[]; (.timed_calls // 0) == 0)'
}

# only_counted PROGRAM
only_counted() {
    need_program "$1"
    native "$bin/$1"
    profile --budget off -- "$bin/$1"
    check_as_native
    check_profile exact
    check 'warns("not timed.*libunwind") and all(.functions[]; (.timed_calls // 0) == 0)'
}

# timed_only_on_x86_64 PROGRAM
timed_only_on_x86_64() {
    if [[ $processor == x86_64 ]]; then harmless "$1"; else only_counted "$1"; fi
}

# stripped_is_timed_only_on_x86_64 PROGRAM REASON
stripped_is_timed_only_on_x86_64() {
    local strip=${SONDE_TEST_SYSROOT:+aarch64-linux-gnu-}strip
    need_program "$1"
    need_commands "$strip"
    "$strip" -o app "$bin/$1"
    native ./app
    profile --budget off -- ./app
    check_as_native
    report
    check '.run.complete and any(.functions[]; .module == "app" and .calls > 100)'
    if [[ $processor == x86_64 ]]; then
        check 'any(.functions[]; .module == "app" and .timed_calls > 100)'
    else
        check 'warns("not timed.*" + $reason) and all(.functions[]; (.timed_calls // 0) == 0)' --arg reason "$2"
    fi
}

# Stacks
scenario_longjmp() { harmless longjmp; }
scenario_siglongjmp() { harmless siglongjmp; }
scenario_coroutines() { harmless coroutines interleaved; }
scenario_coroutines_migrating() { harmless coroutines migrating; }
scenario_coroutines_copied() { harmless coroutines copied; }
scenario_coroutines_abandoned() { harmless coroutines abandoned; }
scenario_fibers() { harmless fibers; }
scenario_recursion() { harmless recursion; }
scenario_many_wakeups() { harmless wakeups; }
scenario_tail_calls() { harmless tail_calls; }
scenario_stack_overflow() { harmless stack_overflow; }

# Signals
scenario_small_signal_stack() { harmless small_signal_stack; }
scenario_signal_storm() { harmless signal_storm; }
scenario_signal_at_every_instruction() { harmless single_step; }
scenario_unwinding_at_every_instruction() { harmless single_step unwinding; }
scenario_system_calls() { harmless system_calls; }

scenario_seccomp_filters() {
    local way native_status=3
    for way in prctl raw-prctl raw-seccomp inherited; do
        native "$bin/confined" "$way"
        profile -- "$bin/confined" "$way"
        check_as_native
        report
        check '.run.complete and .run.exit_code == 3 and calls("work") == 1'
    done
}

# Threads
scenario_threads_in_sequence() { harmless threads in-sequence; }
scenario_threads_at_once() { harmless threads at-once; }
scenario_thread_churn() { harmless thread_churn; }
scenario_threads_before_main() { harmless early_threads; }
scenario_threads_within_dlopen() { harmless early_threads_late; }
scenario_main_thread_ends_first() { harmless steps work end-main-thread; }
scenario_openmp_gnu() { harmless openmp; }
scenario_openmp_llvm() { harmless openmp_llvm; }

# Registers and code
scenario_calling_convention() { harmless calling_convention; }
scenario_registers() { harmless registers; }
scenario_ipa_ra() { harmless ipa_ra; }
scenario_errno() { harmless errno; }
scenario_entries() { harmless entries; }
scenario_generated_code() { harmless generated_code; }

# The loader
scenario_outside_main() { harmless outside_main; }
scenario_caller_sensitive() { harmless caller_sensitive; }
scenario_dlclose() { harmless dlclose 1; }
scenario_dlclose_from_threads() { harmless dlclose 4; }
scenario_dlmopen() { harmless dlmopen; }

# Resources
scenario_own_malloc() { harmless own_malloc; }
scenario_closed_descriptors() { harmless closed_descriptors; }
scenario_process_state() { harmless process_state; }

# Children
scenario_fork() { harmless children fork; }
scenario_fork_with_threads() { harmless children threaded; }
scenario_fork_by_system_call() { harmless children raw; }
scenario_vfork() { harmless children vfork; }
scenario_posix_spawn() { harmless children posix_spawn; }
scenario_system() { harmless children system; }
scenario_exec() { harmless steps work dlopen exec thread exec fork; }

# Ways to build a program
scenario_non_pie() { harmless steps_non_pie work dlopen thread fork; }
scenario_unoptimised() { harmless steps_unoptimised work dlopen thread fork; }
scenario_hardened() { harmless steps_hardened work dlopen thread fork; }
scenario_no_build_id() { harmless steps_no_build_id work dlopen thread fork; }
scenario_address_sanitizer() { harmless steps_asan work thread fork exec work; }

scenario_inherited_signal_state() {
    wrapper=(env '--ignore-signal=CHLD,PIPE,INT,HUP' '--block-signal=USR1,TERM')
    harmless process_state
}

scenario_inherited_descriptors() {
    wrapper=(bash -c 'exec "$@" <&- 3</dev/null 7>>log' -)
    harmless process_state
}

scenario_started_without_stderr() {
    wrapper=(bash -c 'exec "$@" 2>&-' -)
    harmless process_state
}

scenario_limited_address_space() {
    need_unsanitized "which reserves terabytes"
    wrapper=(bash -c 'ulimit -v 1000000 && exec "$@"' -)
    harmless steps work dlopen thread fork
}

scenario_thread_churn_in_limited_address_space() {
    need_unsanitized "which reserves terabytes"
    wrapper=(bash -c 'ulimit -v 1000000 && exec "$@"' -)
    harmless thread_churn
}

scenario_long_call_chain() {
    harmless call_chain
    "$sonde" report run --paths --function innermost >text
    check_text text innermost

    profile --budget off -- "$bin/call_chain"
    "$sonde" export run --format folded >stacks
    echo main link_{0..7}{0..7}{0..7} innermost | tr ' ' ';' >path
    grep -qFf path stacks || fail "no path has the whole chain, in order"
}

scenario_own_preload() {
    wrapper=(env "LD_PRELOAD=$bin/plugins/libinterposer.so" "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0")
    harmless steps work say=hello
    check_text out '^wrapped: hello$'
}

scenario_standard_input() {
    seq 20000 >input
    wrapper=(bash -c 'cat input | "$@"' -)
    harmless steps copy-input work
    check_text out '^20000$'
}

scenario_no_free_descriptors() {
    local steps=("$bin/steps" work exhaust-descriptors dlopen thread fork)
    native "${steps[@]}"
    profile --budget off -- "${steps[@]}"
    check_as_native_but_for_messages
    report
    check 'calls("work") >= 2'
    check '(calls("work") == 3 and calls("plugin_work") == 1) or (.run.warnings | length > 0)'
}

scenario_fork_without_free_descriptors() {
    profile --budget off -- "$bin/steps" work exhaust-descriptors fork
    check_status 0
    report
    check 'row("mix") | .calls == 1000 and .calls_quality == "at_least"'
    check '.run.complete == false and warns("fork|child")'
}

scenario_failed_exec() {
    echo '#!/no/such/interpreter' >rubbish
    chmod +x rubbish
    unharmed sh -c './rubbish || "$0" work' "$bin/steps"
    check_text err rubbish
    check '.run.processes == 1 and (warns("rubbish") | not)'
}

scenario_exec_without_environment() {
    native "$bin/steps" work exec=bare say=done
    profile -- "$bin/steps" work exec=bare say=done
    check_as_native
    report
    check_calls whole
    check 'row("work").calls_quality == "at_least" and warns("steps could not be measured")'
}

scenario_debugger() {
    need_commands gdb
    local gdb=(gdb -nx -batch -iex 'set debuginfod enabled off' -iex 'set breakpoint pending on'
        -ex 'break plugin_work' -ex run -ex backtrace -ex continue --args "$bin/steps" work dlopen say=done)
    capture "${gdb[@]}"
    ! grep -q ptrace err || skip "gdb may not trace programs here"
    check_text out 'exited normally'

    profile --budget off -- "${gdb[@]}"
    check_status 0
    check_text out '^Breakpoint 1, .*plugin_work' '^#.* main ' '^done$' 'exited normally'
    report
    check 'calls("mix") == 1000'
}

# left_by HOW
left_by() {
    need_program left_calls_cxx
    profile --budget off -- "$bin/left_calls_cxx" "$1"
    check_status 0
    report
    check 'all(row("left", "leave"); .calls == 1 and (.total_s // 0) < $limit)' --argjson limit "$(<limit)"
}

scenario_longjmp_ends_calls() { left_by longjmp; }
scenario_exception_ends_calls() { left_by exception; }
scenario_vfork_ends_calls() { left_by vfork; }

scenario_removal_from_writable_code() {
    touch stop
    native "$bin/writable_text"
    rm stop
    start -- "$bin/writable_text"
    wait_until live_report_holds 'row("mix").calls_quality == "at_least"'
    touch stop
    finish
    check_as_native
    check_profile budgeted
}

scenario_removal_under_busy_threads() {
    start -- "$bin/hot_threads"
    wait_until live_report_holds '[row("mix", "mix_twice").calls_quality] == ["at_least", "at_least"]'
    touch stop
    finish
    check_status 0
    check_profile budgeted
}
