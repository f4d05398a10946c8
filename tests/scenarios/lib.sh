# shellcheck shell=bash
# The scenarios' helpers. They pass results through files in the scenario's folder:
#   run                 the run that `profile` and `start` make
#   out, err            what the last command printed; its exit status is in $status
#   report.json         the last report
#   expected-calls      what the program says the profile must show (see programs/scenario.h)
#   expected-mpi        the same for MPI's calls and messages (see programs/mpi/truth.h)
# shellcheck disable=SC2016 # the dollars within single quotes are jq's

# A command that `native`, `profile` and `start` put in front of theirs.
wrapper=()
# The status that a scenario's program has natively.
native_status=0
# The process groups that `start` began.
started=()

# That of the programs, which under tests/arm/emulate is not the machine's.
processor=${SONDE_TEST_SYSROOT:+aarch64}
readonly processor=${processor:-$(uname -m)}

# With the default budget, a function with fewer calls than this has no excuse for an inexact count.
# Under an emulator, calls cost a hundred times as much.
HOT_CALLS=100000
[[ -z ${SONDE_TEST_SYSROOT:-} ]] || HOT_CALLS=1000
readonly HOT_CALLS
readonly WAIT_LIMIT_S=40

# Setting up and ending

enter_scenario() {
    build=$1
    export checkout=$2
    sonde=$build/bin/sonde
    bin=$build/tests/scenarios/programs/bin
    folder=$(mktemp -d -t sonde-scenario.XXXXXX)
    cd "$folder" || exit
    folder=$(pwd -P)
    exec </dev/null
    ulimit -c 0
    export SONDE_CACHE_DIR=$build/tests/scenarios/cache
    export LC_ALL=C OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
    # Open MPI's launchers race to make their common session folder if they share one.
    export TMPDIR=$folder
    catch_sanitizer_reports
    trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
    trap leave_scenario EXIT
}

is_sanitized() {
    grep -qa __asan_init "$sonde"
}

# Nobody reads a monitor's stderr, so reports go to files. Of UBSan's, GCC's runtime puts only the summary there.
catch_sanitizer_reports() {
    mkdir -m 1777 .sanitizer
    # GCC 12's runtime guesses the extent of a loaded library's thread-local data, and its search for leaks can crash.
    export ASAN_OPTIONS=log_path=$folder/.sanitizer/report:intercept_tls_get_addr=0
    export UBSAN_OPTIONS=$ASAN_OPTIONS:print_summary=1:print_stacktrace=1
}

# A monitor's leaks are found as it exits, which is after `sonde run` has returned.
let_monitors_end() {
    local monitor
    for monitor in $(monitors); do
        kill -CONT "$monitor" 2>/dev/null || true
    done
    wait_until no_monitor_is_left
}

leave_scenario() {
    local result=$? group monitor
    if compgen -G "$folder/.sanitizer/*" >/dev/null; then
        echo "FAILED: a sanitizer has reported:" >&2
        head -v -n 60 "$folder"/.sanitizer/* >&2
        result=1
    fi
    for group in "${started[@]}"; do
        kill -KILL -- "-$group" 2>/dev/null || true
    done
    for monitor in $(monitors); do
        kill -KILL "$monitor" 2>/dev/null || true
    done
    if ((result == 0 || result == 77)); then
        rm -rf "$folder"
    else
        echo "The scenario's files are in $folder"
    fi
    exit "$result"
}

fail() {
    echo "FAILED: $*" >&2
    [[ ! -s err ]] || tail -n 20 err | sed 's/^/  stderr: /' >&2
    [[ ! -s report.json ]] || jq -c .run report.json >&2
    exit 1
}

skip() {
    echo "SKIPPED: $*"
    exit 77
}

# Under tests/arm/emulate, skips the scenario NAME if the list beside that gives a reason to.
skip_beyond_emulation() {
    local names reason
    [[ -n ${SONDE_TEST_SYSROOT:-} ]] || return 0
    while IFS=: read -r names reason; do
        [[ $names == \#* || ! $1 =~ ^(${names// /|})$ ]] || skip "under emulation,$reason"
    done <"$checkout/tests/arm/beyond-emulation"
}

need_program() {
    [[ ! -e $bin/../missing/$1 ]] || skip "$1 was not built: $(<"$bin/../missing/$1")"
}

need_commands() {
    local name
    for name; do
        command -v "$name" >/dev/null || skip "$name is not installed"
    done
}

# need_mpi openmpi|mpich NAME [RANKS]: sets $program, which is NAME built for that MPI, and $launch.
# shellcheck disable=SC2034 # the scenarios use them
need_mpi() {
    need_program "$2_$1"
    need_commands "mpirun.$1"
    launch=("mpirun.$1" -np "${3:-2}")
    program=$bin/$2_$1
}

need_samples() {
    "$bin/perf_events" || skip "perf_event_open is not allowed here"
}

# need_unsanitized REASON
need_unsanitized() {
    ! is_sanitized || skip "this sonde is built with a sanitizer, $1"
}

# Sets $as_nobody, and moves sonde and `steps` to where that user can reach them.
need_other_user() {
    ((EUID == 0)) || skip "only root can act as another user"
    need_commands setpriv
    as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    "${as_nobody[@]}" true || skip "there is no other user here"
    mkdir -p public/{bin,lib,share}
    cp -r "$sonde" "$bin"/{steps,visitor,plugins} public/bin
    cp -r "$build/lib/sonde" public/lib
    cp -r "$build/share/sonde" public/share
    chmod -R a+rX .
    bin=$folder/public/bin
    sonde=$bin/sonde
}

# Running

# capture COMMAND...
capture() {
    echo "+ $*"
    status=0
    "$@" >out 2>err || status=$?
    # An emulator tells of every process that dies of a signal, and sonde does die of its command's.
    [[ -z ${SONDE_TEST_SYSROOT:-} ]] || sed -i '/^qemu: uncaught target signal/d' err
}

# native COMMAND...: the reference for check_as_native.
native() {
    capture "${wrapper[@]}" "$@"
    ((status != 77)) || skip "$(<out)"
    ((status == native_status)) || fail "without sonde, the status is $status and not $native_status"
    mv out native.out
    mv err native.err
}

# profile [OPTION...] -- COMMAND...
profile() {
    rm -rf run expected-{calls,mpi} report.json
    capture "${wrapper[@]}" "$sonde" run -o run --quiet "$@"
}

# start [OPTION...] -- COMMAND...: `profile` in the background, as the leader $job of a new process group.
start() {
    rm -rf run expected-{calls,mpi} report.json
    echo "+ sonde run $* &"
    setsid env --default-signal "${wrapper[@]}" "$sonde" run -o run --quiet "$@" >out 2>err &
    job=$!
    started+=("$job")
}

finish() {
    status=0
    wait "$job" || status=$?
    started=()
}

# wait_until COMMAND...
wait_until() {
    local deadline=$((SECONDS + WAIT_LIMIT_S))
    until "$@"; do
        ((SECONDS < deadline)) || fail "waited in vain for: $*"
        sleep 0.05
    done
}

await() {
    wait_until test -e "$1"
}

# monitors_with VARIABLE [ARGUMENTS]: the process IDs of those whose VARIABLE names a place in this scenario's folder.
monitors_with() {
    local pid
    for pid in $(pgrep -f '^([^ ]*/qemu-aarch64 [^ ]* )?([^ ]*/)?sonde monitor'"${2-}$" || true); do
        if grep -qszF "$1=$folder/" "/proc/$pid/environ"; then
            echo "$pid"
        fi
    done
}

monitors() {
    monitors_with SONDE_RUN
}

# signal_monitor SIGNAL
signal_monitor() {
    local monitor
    monitor=$(monitors)
    [[ $monitor =~ ^[0-9]+$ ]] || fail "there should be one monitor, but these were found: $monitor"
    kill "-$1" "$monitor"
}

no_monitor_is_left() {
    [[ -z $(monitors) ]]
}

# Reading the profile

# report [OPTION...]
# shellcheck disable=SC2120 # the options come from the scenarios
report() {
    "$sonde" report run --json "$@" >report.json || fail "sonde report $* failed"
}

# holds FILTER [JQ_OPTION...]: whether the last report satisfies FILTER, which may use the definitions below.
holds() {
    jq -e "${@:2}" '
        def rows($name): [.functions[]? | select(.name == $name)];
        def row($name): rows($name)[0];
        def calls($name): rows($name) | map(.calls) | add;
        def sizes($name): [.sizes[] | select(.function == $name) | [.calls, [.dimensions[].high]]] | sort;
        def modules: [.functions[].module] | unique;
        def warns($pattern): any(.run.warnings[]; test($pattern; "i"));
    '"$1" report.json >/dev/null
}

# live_report_holds FILTER [OPTION...]
live_report_holds() {
    "$sonde" report run --json "${@:2}" >report.json 2>/dev/null && holds "$1"
}

# Checking

# check FILTER [JQ_OPTION...]
check() {
    holds "$@" || fail "the report does not satisfy: $1"
}

check_status() {
    ((status == $1)) || fail "the status is $status and not $1"
}

# check_text FILE PATTERN...: each extended regular expression matches a line.
check_text() {
    local pattern
    for pattern in "${@:2}"; do
        grep -qE -- "$pattern" "$1" || fail "nothing in $1 matches $pattern:"$'\n'"$(head -n 40 "$1")"
    done
}

check_same() {
    diff -u "$1" "$2" >difference || fail "$2 differs from $1:"$'\n'"$(head -n 40 difference)"
}

check_as_native() {
    check_status "$native_status"
    check_same native.out out
    check_same native.err err
}

# The same, where sonde has reason to add messages of its own.
check_as_native_but_for_messages() {
    check_status "$native_status"
    check_same native.out out
    sed '/^sonde: /d' err >program.err
    check_same native.err program.err
}

# check_calls exact|budgeted|whole: the report against expected-calls.
#   exact     every count is right, and says so
#   budgeted  the same, except that a hot function may give a lower bound
#   whole     every count is right, whatever an incomplete run says of it
check_calls() {
    local wrong
    [[ -s expected-calls ]] || fail "the program stated no counts"
    wrong=$(jq -r --rawfile lines expected-calls --arg mode "$1" --argjson hot "$HOT_CALLS" '
        . as $report
        | $lines | split("\n") | map(select(. != "") | split(" ")) | group_by(.[0])[]
        | .[0][0] as $name | (map(.[1] | tonumber) | add) as $truth | (.[0][2] == "optional") as $optional
        | [$report.functions[]? | select(.name == $name and .calls != null)]
        | (map(.calls) | add) as $calls | (map(.calls_quality) | unique) as $quality
        | select(($calls == $truth and ($quality == ["exact"] or $mode == "whole"))
                 or ($optional and $calls == null)
                 or ($mode == "budgeted" and $truth >= $hot and $quality == ["at_least"]
                     and $calls > 0 and $calls <= $truth)
                 | not)
        | "  \($name) was called \($truth) times, but the report says \($calls) \($quality)"' report.json)
    [[ -z $wrong ]] || fail "wrong counts:"$'\n'"$wrong"
}

# check_profile MODE: the run is complete and has the program's counts.
check_profile() {
    report
    check_calls "$1"
    check '.run.complete'
}

# check_mpi [PATTERN]: the calls, bytes and matrix are exactly those in expected-mpi, no more and no less. With PATTERN,
# only the report's lines that match it count.
# shellcheck disable=SC2120 # the pattern comes from the scenarios
check_mpi() {
    report
    [[ -s expected-mpi ]] || fail "the program stated no MPI calls"
    awk '{ count[$1] += $2; bytes[$1] += $3 }
        END { for (key in count) printf "%s %.0f %.0f\n", key, count[key], bytes[key] }' expected-mpi | sort >true-mpi
    jq -r --arg pattern "${1:-}" '
        .mpi | (.calls[] | "\(.name) \(.calls) \(.bytes)"), (.matrix[] | "\(.from)>\(.to) \(.messages) \(.bytes)")
        | select(test($pattern))' report.json | sort >reported-mpi
    check_same true-mpi reported-mpi
    check '.mpi.quality == "exact"'
}

check_traced_mpi() {
    check_mpi
    check '.run.complete'
    check '[.mpi.unmatched, .mpi.backwards, .trace.unmatched_collectives, .trace.lost_events] == [0, 0, 0, 0]'
}

# unharmed COMMAND...: with every call timed and with the defaults, COMMAND does as it does natively, and is counted.
unharmed() {
    native "$@"

    profile --budget off -- "$@"
    check_as_native
    check_profile exact
    check 'any(rows($lines | split("\n")[] | split(" ")[0])[]; .timed_calls > 0)' --rawfile lines expected-calls

    profile -- "$@"
    check_as_native
    check_profile budgeted
}

# harmless PROGRAM [ARGUMENT...]: `unharmed`, for one of programs/.
harmless() {
    need_program "$1"
    unharmed "$bin/$1" "${@:2}"
}
