# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# The report's `mpi` section against the truth that programs/mpi state, by default and with --trace.

# truthful CHECK_FUNCTION COMMAND...
truthful() {
    native "${@:2}"
    profile -- "${@:2}"
    check_as_native
    check_mpi
    check '.run.complete and .mpi.unmatched == null and .mpi.waits.late_sender_s == null'
    "$1"

    profile --trace -- "${@:2}"
    check_as_native
    check_traced_mpi
    "$1"
}

# Every call site is a line of a test program that names the call. gfortran's line table gives a few calls the first
# line of their subroutine.
check_sites() {
    local name file line
    check '(.mpi.sites | map(.calls) | add) == (.mpi.calls | map(.calls) | add)'
    jq -r '.mpi.sites[] | "\(.name) \(.line) \(.file)"' report.json >sites
    while read -r name line file; do
        file=$checkout/tests/scenarios/programs/mpi/${file##*/}
        [[ -f $file && $(sed -n "${line}p" "$file") =~ ${name}[\(,]|^subroutine\ through_ ]] ||
            fail "$name is not at $file:$line"
    done <sites
}

check_modes() {
    check '.mpi.ranks == 3 and .mpi.traffic.messages.between_hosts.count == 0'
    check 'def bytes($pattern): [.mpi.calls[] | select(.name | test($pattern)) | .bytes] | add;
        .mpi.io == {read_bytes: bytes("File_i?read"), written_bytes: bytes("File_i?write")}'
    check '.mpi.traffic.puts.matrix | map([.from, .to, .bytes]) | sort == [[0, 1, 36], [1, 2, 40], [2, 0, 44]]'
}

all_modes() {
    need_mpi "$1" mpi_modes 3
    truthful check_modes "${launch[@]}" "$program"
}

fortran() {
    need_mpi "$1" mpi_fortran
    truthful check_sites "${launch[@]}" "$program"
}

# A call that an exception leaves is counted, but has no end for the trace, and the report must say so.
throwing() {
    local trace
    need_mpi "$1" mpi_cxx
    native "${launch[@]}" "$program"
    for trace in '' --trace; do
        profile ${trace:+"$trace"} -- "${launch[@]}" "$program"
        check_as_native
        check_mpi
        check_sites
    done
    check '.mpi.unmatched == 0 and .mpi.backwards == 0 and .mpi.waits_quality == "at_least" and warns("lacks events")'
}

scenario_openmpi_all_modes() { all_modes openmpi; }
scenario_mpich_all_modes() { all_modes mpich; }
scenario_openmpi_fortran() { fortran openmpi; }
scenario_mpich_fortran() { fortran mpich; }
scenario_openmpi_cxx() { throwing openmpi; }
scenario_mpich_cxx() { throwing mpich; }

scenario_mpich_runs_own_error_handler_no_more_often() {
    need_mpi mpich mpi_modes 3
    export HANDLE_ERRORS=1
    native "${launch[@]}" "$program" errors
    profile --trace -- "${launch[@]}" "$program" errors
    check_as_native
    report
}

scenario_mpich_session() {
    need_mpi mpich mpi_session
    truthful true "${launch[@]}" "$program"
}

check_shmem_peers() {
    check_sites
    check '.mpi.ranks == 2 and (.mpi.traffic.puts.matrix | map([.from, .to, .bytes]) | sort == [[0, 1, 125], [1, 0, 133]])'
    check '.mpi.traffic.gets.bytes == 830 and .mpi.traffic.atomics.count == 8'
}

scenario_openshmem() {
    need_program shmem
    need_commands oshrun
    # Without these, Debian's crashes at its exit.
    export OMPI_MCA_memory=^patcher OMPI_MCA_osc=^ucx
    truthful check_shmem_peers oshrun -np 2 "$bin/shmem"
}

# mpi4py makes calls of its own, so only those that the script states are compared.
scenario_mpi4py() {
    local python=/usr/bin/python3 trace
    need_commands mpirun.openmpi
    "$python" -c 'import mpi4py' 2>/dev/null || skip "mpi4py is not installed"
    local command=(mpirun.openmpi -np 2 "$python" "$checkout/tests/scenarios/programs/mpi/messages.py")
    native "${command[@]}"
    for trace in '' --trace; do
        profile ${trace:+"$trace"} -- "${command[@]}"
        check_as_native
        check_mpi '^(MPI_(Send|Irecv|Allreduce) |[0-9])'
    done
    check '.run.complete and .mpi.unmatched == 0 and .mpi.backwards == 0'
}

scenario_unknown_mpi() {
    harmless mpi_on_unknown
    check 'warns("MPI.*(unknown|neither|not know)") and .mpi == null and row("MPI_Send").total_s > 0'
    profile --trace -- "$bin/mpi_on_unknown"
    check_as_native
    check_profile exact
}

# The waits that follow from the file `entries`, which programs/mpi/waits.c describes.
true_waits() {
    jq -Rn '[inputs | split(" ") | {step: .[0], role: .[1], time: (.[2] | tonumber)}] | group_by(.step)
        | map((map(.time) | max) as $last | .[] | .wait = $last - .time)
        | def of($role): map(select(.role == $role).wait) | add;
        {late_sender_s: of("receiver"), late_receiver_s: of("sender"), collective_s: of("member")}' entries
}

planted_waits() {
    need_mpi "$1" mpi_waits 3
    profile --trace -- "${launch[@]}" "$program"
    check_status 0
    report
    true_waits >true-waits
    jq -c '.mpi.waits // .' true-waits report.json
    check '.mpi.waits as $found | $truth | to_entries | all(.value > 0.1 and (($found[.key] / .value - 1) | fabs) < 0.05)' \
        --argjson truth "$(<true-waits)"
    check '.trace.causes | group_by(.kind) | map(max_by(.wait_s) | [.kind, .site.name, .rank, .function]) == [
        ["collective", "MPI_Allreduce", 2, "before_reducing"],
        ["late_receiver", "MPI_Ssend", 0, "before_receiving"],
        ["late_sender", "MPI_Recv", 1, "before_sending"]]'
    check '.mpi.unmatched == 0 and .mpi.backwards == 0 and (.verdict.text | test("before_reducing"))'
}

scenario_openmpi_planted_waits() { planted_waits openmpi; }
scenario_mpich_planted_waits() { planted_waits mpich; }

# The report must show the deadlock while it lasts, too.
deadlock() {
    local trace blocked='[.blocked[]? | [.rank, .name, .caller, .peer, .tag]] | sort
        == [[0, "MPI_Recv", "deadlock", 1, 5], [1, "MPI_Barrier", "deadlock", null, null]]'
    need_mpi "$1" mpi_trouble
    for trace in '' --trace; do
        start ${trace:+"$trace"} -- "${launch[@]}" "$program" deadlock
        wait_until live_report_holds "$blocked"
        kill -INT -- "-$job"
        finish
        wait_until no_monitor_is_left
        report
        check ".run.complete == false and ($blocked)"
        "$sonde" report run >text
        check_text text 'MPI_Recv.*trouble\.c:[0-9]+' 'MPI_Barrier.*trouble\.c:[0-9]+'
    done
}

scenario_openmpi_deadlock() { deadlock openmpi; }
scenario_mpich_deadlock() { deadlock mpich; }

# flood_while_monitor MPI SIGNAL: far more events than the rings hold, with nobody to drain them.
flood_while_monitor() {
    need_mpi "$1" mpi_trouble
    start --trace -- "${launch[@]}" "$program" flood
    wait_until live_report_holds 'any(.mpi.calls[]?; .name == "MPI_Allreduce" and .calls == 2)'
    signal_monitor "$2"
    touch go
    wait_until grep -qx 2 out
}

scenario_monitor_killed_during_trace() {
    flood_while_monitor mpich KILL
    finish
    check_status 0
    report
    check '.run.complete == false and warns("monitor") and .mpi.quality == "at_least"'
}

scenario_monitor_stopped_during_trace() {
    flood_while_monitor openmpi STOP
    signal_monitor CONT
    finish
    check_status 0
    report
    check '.run.complete == false and .run.dropped_events > 0 and warns("events") and .mpi.waits_quality != "exact"'
    check '.mpi.calls[] | select(.name == "MPI_Sendrecv") | .calls == 2000000 and .bytes == 8000000'
}
