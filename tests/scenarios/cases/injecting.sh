# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# A slower network. The programs check only that nothing comes too early, which no load on the machine can cause.

# shellcheck source=/dev/null
source "${BASH_SOURCE[0]%/*}/launchers.sh"

# slowed OPTION... -- COMMAND...
slowed() {
    profile "$@"
    ((status == 0)) || fail "the status is $status: $(head -n 20 out)"
    report
    check '.run.complete and .injection.applied'
}

delays() {
    need_mpi "$1" mpi_slowed "$2"
    slowed --add-latency 15ms -- "${launch[@]}" "$program" latency 0.015
    local unslowed='[]'
    ! "mpirun.$1" --version | grep -Eq '^ *Version: +(4\.[2-9]|[5-9])' || unslowed='["persistent"]'
    check '.injection | .added_latency_s == 0.015 and .max_bandwidth == null and .ranks == $ranks and .messages > 300
        and .collectives > 0 and .not_slowed == $unslowed' --argjson ranks "$2" --argjson unslowed "$unslowed"
    [[ -z $(find run -name '.ranks*') ]] || fail "the ranks' roll call is left in the run: $(ls -A run)"
    need_mpi "$1" mpi_slowed
    slowed --max-bandwidth 5MB/s -- "${launch[@]}" "$program" bandwidth 5e6
    check '.injection | .added_latency_s == 0 and .max_bandwidth == 5e6'
    slowed --add-latency 3000s -- "${launch[@]}" "$program" unseen
}

# The results are the native ones, and what is recorded is the program's and none of sonde's own messages.
unchanged() {
    need_mpi "$1" "$2" "$3"
    native "${launch[@]}" "$program"
    profile --trace --add-latency 200us --max-bandwidth 200MB/s -- "${launch[@]}" "$program"
    check_as_native
    check_mpi
    check '.injection.applied and .injection.messages > 0 and .mpi.unmatched == 0 and .mpi.backwards == 0'
}

all_modes_unchanged() {
    unchanged "$1" mpi_modes 3
    check '.injection.not_slowed | index("one_sided") and index("io")'
    check 'warns("can.t slow: one-sided transfers, MPI-IO")'
}

# A blocking send's stamp goes ahead of it, so no delay has to be estimated.
delays_in_threads() {
    need_mpi "$1" mpi_slowed
    slowed --add-latency 15ms -- "${launch[@]}" "$program" threads 0.015
    check '.injection | .messages == 20 and .estimated_delays == 0'
}

rank_without_sonde() {
    need_mpi "$1" mpi
    profile --add-latency 3000s -- "mpirun.$1" -np 1 "$program" : -np 1 env -u LD_PRELOAD "$program"
    check_status 0
    report
    check '(.injection.applied | not) and warns("real network.*not all ranks")'
}

delays_across() {
    across "$1" mpi_slowed
    slowed --add-latency 30ms --between-hosts -- "${launch[@]}" -np 2 "$program" latency 0.03
    check '.injection.between_hosts and .injection.ranks == 2'
}

scenario_openmpi_injected_delays() { delays openmpi 3; }
scenario_mpich_injected_delays() { delays mpich 2; }
scenario_openmpi_injected_threads() { delays_in_threads openmpi; }
scenario_mpich_injected_threads() { delays_in_threads mpich; }
scenario_openmpi_injected_all_modes() { all_modes_unchanged openmpi; }
scenario_mpich_injected_all_modes() { all_modes_unchanged mpich; }
scenario_openmpi_injected_fortran() { unchanged openmpi mpi_fortran 2; }
scenario_mpich_injected_exceptions() { unchanged mpich mpi_cxx 2; }
scenario_mpich_injected_rank_without_sonde() { rank_without_sonde mpich; }
scenario_openmpi_injected_across_hosts() { delays_across openmpi; }
scenario_mpich_injected_across_hosts() { delays_across mpich; }

scenario_injection_not_applied() {
    need_mpi openmpi mpi_slowed
    capture "$sonde" run -o run --add-latency 15ms --between-hosts -- "${launch[@]}" "$program" latency 10e-3
    check_text out 'saw it after' # which also shows that the program's checks can fail
    check_text err 'NOT APPLIED' 'one host'
    profile --max-bandwidth 1GB/s -- true
    report
    check '(.injection.applied | not) and warns("nothing was slowed")'
    profile -- true
    report
    check 'has("injection") | not'
}

scenario_injection_sweep() {
    need_mpi openmpi mpi
    capture "$sonde" run -o sweep --add-latency 0,1ms --trace -- "${launch[@]}" "$program"
    check_status 0
    check_text err '^ +- +- .* 1x +sweep/1$' '^ +1 ms +- .*x +sweep/2$'
    "$sonde" report sweep/2 --json >report.json
    check '.injection.added_latency_s == 0.001 and .injection.applied and .mpi.unmatched == 0'
    capture "$sonde" run -o sweep --add-latency 0,1ms -- true
    check_status 125
    capture "$sonde" run -o failing --max-bandwidth off,1GB/s -- sh -c 'exit 3'
    check_status 3
    [[ ! -e failing/2 ]] || fail "the sweep went on after a failure"
}

scenario_injection_usage() {
    local options
    for options in '--add-latency 20' '--add-latency 1us,' '--max-bandwidth 5us' --between-hosts \
        '--add-latency 1us --no-wrappers'; do
        # shellcheck disable=SC2086 # they are several words
        capture "$sonde" run $options -- true
        check_status 2
        check_text err '^sonde: run: '
    done
}

scenario_verify() {
    need_mpi openmpi mpi_slowed
    profile --trace -- sh -c 'echo ran >>count && exec "$@"' - "${launch[@]}" "$program" bandwidth 1e15
    mkdir elsewhere
    (cd elsewhere && "$sonde" predict ../run --verify --max-bandwidth 5MB/s --json) >report.json 2>err
    check_text err "cd $folder && sh -c .*mpirun.openmpi"
    check '.verification | length == 2 and .[0].max_bandwidth == null and .[1].max_bandwidth == 5e6
        and .[1].predicted_s > 0.26 and .[1].measured_s > 0.26'
    [[ $(wc -l <count) == 3 && -z $(find . -name '.sonde-verify*') ]] || fail "$(wc -l <count) runs left: $(ls -A)"

    chmod o+w run
    capture "$sonde" predict run --verify
    check_status 1
    check_text err 'mpirun.openmpi' 'nothing was run.*--yes'
    capture "$sonde" predict run --verify --cpu-speedup 2
    check_status 2
    [[ $(wc -l <count) == 3 ]] || fail "a command was run that should not have been"
    capture "$sonde" predict run --verify --yes --add-latency 1ms
    check_status 0
    check_text out 'predictions are within' '^ +1 ms +- '
}

scenario_verify_needs_launcher() {
    need_mpi openmpi mpi_slowed
    capture "${launch[@]}" "$sonde" run -o run --trace -- "$program" bandwidth 1e15
    capture "$sonde" predict run --verify --add-latency 1ms
    check_status 1
    check_text err 'a launcher started sonde.*--launcher'
    capture "$sonde" predict run --verify --add-latency 1ms --launcher 'mpirun.openmpi -np 3'
    check_status 1
    check_text out 'No prediction could be checked' 'one world of 2 ranks'
}
