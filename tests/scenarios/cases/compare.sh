# shellcheck shell=bash
# sonde compare, on live runs and on experiments.
# shellcheck disable=SC2154,SC2016 # lib.sh sets the variables; the dollars within single quotes are jq's

# measure RUN COMMAND...
measure() {
    "$sonde" run --quiet -o "$1" -- "${@:2}" >/dev/null
}

# compare ARGUMENT...: for `check`.
compare() {
    "$sonde" compare --json "$@" >report.json
}

scenario_compare_planted_slowdown() {
    need_program slowed
    measure a "$bin/slowed" 1 8
    measure b "$bin/slowed" 400 8
    compare a b
    check '.verdict == "inconclusive" and .ratio_low == null and .ratio_high == null and .schema_version == 1'
    check '.blamed == "planted" and .functions[0].name == "planted" and (.differences | any(.what == "command"))'
    capture "$sonde" compare a b
    check_status 0
    check_text out "Two single runs can't give an interval" 'planted accounts for'
    capture "$sonde" compare a b --fail-if-slower 3%
    check_status 3
    capture "$sonde" compare b a --fail-if-slower 3% --fail-if-inconclusive
    check_status 4
}

scenario_compare_swapped_blas() {
    need_program slowed
    local reference=(/usr/lib/*/blas/libblas.so.3) tuned=(/usr/lib/*/openblas-pthread/libblas.so.3)
    [[ -e ${reference[0]} && -e ${tuned[0]} ]] || skip "Debian's reference BLAS and OpenBLAS are not both installed"
    LD_LIBRARY_PATH=${tuned[0]%/*} measure a "$bin/slowed" 1 500
    LD_LIBRARY_PATH=${reference[0]%/*} measure b "$bin/slowed" 1 500
    compare a b
    check '.differences[0] | .what == "library.libblas.so.3" and .function == "dgemm_" and (.a | test("openblas"))'
    check '.cause | test("^libblas.so.3 differs.*dgemm_ accounts for")'
}

check_losses() {
    check '.scaling | (.losses | map(.seconds) | add) - .shortfall_s | fabs < 1e-6'
    check 'def loss($cause): .scaling.losses[] | select(.cause == $cause) | .functions;
        (loss("serial_or_replicated") | any(.name == "alone" and .calls_ratio == 1)
            and any(.name == "replicated" and .calls_ratio == 2) and all(.name != "divided"))
        and loss("imbalance")[0].name == $uneven' --arg uneven "$1"
}

scenario_compare_ranks() {
    need_mpi openmpi unscalable
    measure a mpirun.openmpi -np 1 "$program" &
    measure b "${launch[@]}" "$program"
    wait $!
    compare a b
    check '.differences[0] == {what: "ranks", a: "1", b: "2", kind: "scale"}'
    check_losses uneven
}

scenario_compare_threads() {
    need_program unscalable
    measure a "$bin/unscalable" &
    OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive measure b "$bin/unscalable"
    wait $!
    compare a b
    check '.a.threads == 1 and .b.threads == 2'
    check_losses "$(jq -r '.functions[].name | select(test("omp_fn|omp_outlined"))' report.json | head -n 1)"
}
