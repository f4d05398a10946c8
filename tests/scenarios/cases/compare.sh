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
    check_text err 'goes by the times alone and may be noise'
    capture "$sonde" compare b a --fail-if-slower 3% --fail-if-inconclusive
    check_status 4
}

scenario_compare_inputs() {
    local run
    echo same >same.txt
    for run in a b; do
        echo "$run" >small.txt
        truncate -s +2M large.bin
        touch -d yesterday same.txt small.txt large.bin
        measure "$run" sh -c 'echo $$ >"$0"' output.txt same.txt --in=small.txt "$folder/large.bin"
    done
    compare a b
    check '[.differences[] | select(.kind == "input") | [.what, .b]] ==
        [["input.large.bin", "4194304 bytes"], ["input.small.txt", "sha256 0263829989b6fd95, 2 bytes"]]'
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

# retime FROM TO FILTER: a copy of an experiment as another one, whose trials have been through FILTER.
retime() {
    cp -r "$1" "$2"
    jq --arg id "$2" '.id = $id' "$1/experiment.json" >"$2/experiment.json"
    jq -c 'if .trial then .trial |= ('"$3"') else . end' "$1/journal.jsonl" >"$2/journal.jsonl"
}

scenario_compare_experiments() {
    need_program slowed
    printf '%s\n' "command: $bin/slowed {n} 8" 'parameters: {n: [1, 2, 4]}' 'figure_of_merit: {after: rate}' >file.yaml
    "$sonde" bench --quiet -o real --runs 4 --warmup 0 file.yaml >/dev/null
    local times='.time_s = pow(4; .variant) * (1 + .round % 2 / 1000) | .energy_j = 50 * .time_s | .merit = 1 / .time_s'
    retime real a "$times"
    retime real equal "$times"
    retime a b 'if .variant == 1 then .time_s *= 1.1 | .energy_j *= 0.9 | .merit /= 1.1 else . end
        | if .variant == 2 and .round == 1 then .status = "incorrect" | .time_s = 1000 else . end'
    retime a broken 'if .variant == 0 then .status = "failed" else . end'

    compare a equal --fail-if-slower 1% --fail-if-inconclusive
    check '.verdict == "same" and (.variants | length == 3) and .paired == false and .cause == null'
    compare a b
    check '[.variants[].verdict] == ["same", "slower", "same"] and .b.variant == "n=2" and .variants[2].b.failed == 1'
    compare a:n=2 b:2
    check '(.ratio - 1.1 | fabs) < 1e-6 and .ratio_low > 1.09 and .ratio_high < 1.11 and .variants == null'
    check '.energy.verdict == "less" and .merit.verdict == "worse"'
    compare a
    check '.paired and (.curves[0].fits[0] | .law == "power" and (.exponent - 2 | fabs) < 1e-6)'
    check '.differences | any(. == {what: "parameter.n", a: "1", b: .b, kind: "setting"})'

    capture "$sonde" compare a b --fail-if-slower 3%
    check_status 3
    check_text err 'b:n=2 is slower than a:n=2 by more than 3%'
    check_text out "1 of B's 4 trials failed"
    capture "$sonde" compare a b --fail-if-slower 15%
    check_status 0
    capture "$sonde" compare a broken --fail-if-slower 15%
    check_status 3
    capture "$sonde" compare a:n=3 b
    check_status 2
    check_text err 'no such variant' 'a:n=4'
    capture "$sonde" compare a absent
    check_status 1

    # Times outlast the runs.
    rm -r b/trials
    compare a:2 b:2
    check '.verdict == "slower" and .functions == [] and any(.warnings[]; test("can.t be read"))'
}
