# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Four real programs on one rank and on two, under plain `sonde run`: their native results, and a useful profile.
# On two ranks they are also traced.

# For mpirun, in the native run only.
native_options=()

# repeat_real FOLDER RESULTS_FUNCTION SONDE_RUN_ARGUMENT...
repeat_real() {
    cd "../$1" || exit
    profile "${@:3}"
    check_status 0
    "$2" >results
    check_same ../native.results results
    report
    check '.run.complete'
}

# profile_real RANKS FOLDER RESULTS_FUNCTION COMMAND...
profile_real() {
    local ranks=$1 inputs=$checkout/../shared/real-apps
    shift
    [[ -x $inputs ]] || skip "$inputs, which writes the inputs, is absent"
    need_commands mpirun.openmpi "$3"
    "$inputs" inputs >/dev/null 2>&1 || skip "$inputs lacks some of the packages that it needs"
    # HPCC polls millions of times, and would give up its processor each time. These tests get one for each rank.
    (($(nproc) < ranks)) || unset OMPI_MCA_mpi_yield_when_idle
    # HPCC's grid of processes must match the ranks.
    sed -i "s/^[0-9]* *Qs/$ranks Qs/" inputs/hpcc/hpccinf.txt
    cp -r "inputs/$1" native
    cp -r "inputs/$1" measured
    cp -r "inputs/$1" traced

    cd native || exit
    capture mpirun.openmpi "${native_options[@]}" -np "$ranks" "${@:3}"
    check_status 0
    "$2" >../native.results
    [[ -s ../native.results ]] || fail "without sonde, there are no results"

    if ((ranks > 1)); then
        repeat_real traced "$2" --trace -- mpirun.openmpi -np "$ranks" "${@:3}"
        check '[.mpi.unmatched, .mpi.backwards, .trace.unmatched_collectives, .trace.lost_events] == [0, 0, 0, 0]'
    fi
    repeat_real measured "$2" -- mpirun.openmpi -np "$ranks" "${@:3}"
    check '.run.processes >= $ranks and .mpi.ranks == $ranks' --argjson ranks "$ranks"
    check '[.functions[] | select(.calls != null)]
        | length > 100 and (map(select(.calls_quality == "exact")) | length) >= 0.95 * length'
    check '.functions[:10] | all(.self_s > 0 and ((.name | test("\\+0x") | not) or (.hint | length > 0)))'
}

lammps_results() { sed -n '/^ *Step/,/^Loop time/{/^Loop time/!p}' out; }
hpcc_results() { grep -E '^(Success|PTRANS_residual|MPIRandomAccess_Errors|HPL_RnormI)=' hpccoutf.txt; }
espresso_results() { grep -E 'total energy +=' out; }
gromacs_results() { cat confout.gro; }

real_lammps() {
    profile_real "$1" lammps lammps_results lmp -in in.melt -log none
    check '[.functions[] | select(.module | test("lammps"))][0]
        | .name == "LAMMPS_NS::PairLJCut::compute" and .calls == 1001 * $ranks' --argjson ranks "$1"
}

# Open MPI counts the program's own messages in lines of `E FROM TO N bytes N msgs sent`.
lammps_against_monitoring() {
    local kind
    native_options=(--mca pml_monitoring_enable 2 --mca pml_monitoring_enable_output 3
        --mca pml_monitoring_filename "$folder/monitoring")
    real_lammps 2
    awk '$1 == "E" { print $2, $3, $6, $4 }' ../monitoring.*.prof | sort >monitored
    check_text monitored '^0 1 [1-9]' '^1 0 [1-9]'
    for kind in measured traced; do
        jq -r '.mpi.matrix[] | "\(.from) \(.to) \(.messages) \(.bytes)"' "../$kind/report.json" | sort >"$kind"
        check_same monitored "$kind"
    done
}

real_hpcc() {
    profile_real "$1" hpcc hpcc_results hpcc
    check_text results '^Success=1$'
    check 'any(.functions[]; (.name | test("dgemm")) and .calls > 0)'
    check '.run.overhead | .polling_pct > .wrapping_pct / 2 and .polling_pct <= .wrapping_pct'
}

real_espresso() {
    profile_real "$1" espresso espresso_results pw.x -in si.in
    check_text results '^!.* -15\.852190'
    check 'calls("zgemm_") > 0 and any(.functions[]; (.name | test("fftw_execute")) and .calls > 0)'
}

real_gromacs() {
    profile_real "$1" gromacs gromacs_results gmx_mpi mdrun -s md.tpr -ntomp 1 -nb cpu -reprod -nobackup
    check 'any(.functions[:10][]; .module | test("gromacs"))'
}

scenario_real_lammps_one_rank() { real_lammps 1; }
scenario_real_lammps_two_ranks() { lammps_against_monitoring; }
scenario_real_hpcc_one_rank() { real_hpcc 1; }
scenario_real_hpcc_two_ranks() { real_hpcc 2; }
scenario_real_espresso_one_rank() { real_espresso 1; }
scenario_real_espresso_two_ranks() { real_espresso 2; }
scenario_real_gromacs_one_rank() { real_gromacs 1; }
scenario_real_gromacs_two_ranks() { real_gromacs 2; }
