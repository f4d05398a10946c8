# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# What the scenarios of containers and of Slurm share.

readonly ODD_VALUE=$'a b\'c"d $(touch harm) `touch harm` ;*%j\\\r\n#SBATCH --hold'

use_stand_ins() {
    export ENGINE_STATE=$folder/engine
    mkdir -p engine/{bin,images,containers}
    ln -s "$checkout/tests/doubles/engine" engine/bin/docker
    ln -s docker engine/bin/podman
    ln -s docker engine/bin/apptainer
    echo "$build/bin:/usr/bin:/bin" >engine/path
    PATH=$folder/engine/bin:$PATH
    id=$(printf 'a%.0s' {1..64})
}

# experiment ARGUMENT...: leaves the results in report.json, for `check`.
experiment() {
    rm -rf results pid
    capture "${wrapper[@]}" "$sonde" bench -o results --json "$@"
    cp out report.json
}

# The same in the background, as `start` does it.
start_experiment() {
    rm -rf results pid
    setsid env --default-signal "${wrapper[@]}" "$sonde" bench -o results --json "$@" >report.json 2>err &
    job=$!
    started+=("$job")
}

# write_echoing_experiment THEN: each trial notes its argument and its variable, and then runs the shell's line THEN.
write_echoing_experiment() {
    rm -f echoed
    printf '%s\n' 'printf "%s|%s\n" "$1" "$VALUE" >>echoed' 'echo rate 7' "$1" >echo.sh
    jq -n --arg value "$ODD_VALUE" '{command: "sh echo.sh {value}", parameters: {value: $value},
        environment: {VALUE: "{value}"}, figure_of_merit: {after: "rate"}, warmup: 0}' >echo.yaml
}

# check_echoed TRIALS: values arrived as they were, and a trial's time is its run's.
check_echoed() {
    local run walls=()
    check_status 0
    for ((run = 0; run < $1; run++)); do
        printf '%s|%s\n' "$ODD_VALUE" "$ODD_VALUE"
    done >expected
    check_same expected echoed
    [[ ! -e harm ]] || fail "a value was run"
    for run in $(jq -r '.trials[].run' report.json); do
        walls+=("$("$sonde" report "$run" --json | jq .run.wall_s)")
    done
    check '[.trials[] | [.status, .merit]] == [range($count) | ["ok", 7]]' --argjson count "$1"
    check '[[.trials[].time_s], $walls] | transpose | all(.[0] - .[1] | fabs < 1e-6)' \
        --argjson walls "$(jq -n '$ARGS.positional' --jsonargs "${walls[@]}")"
}

# write_endless_experiment [LIMIT]: its program writes its id to the file `pid`.
write_endless_experiment() {
    printf '%s\n' 'echo $$ >pid.new; mv pid.new pid' 'exec sleep 600' >endless.sh
    printf '%s\n' 'command: sh endless.sh' 'warmup: 0' 'runs: 1' "time_limit: ${1:-0.3s}" >endless.yaml
}

# On a busy machine, the limit may come before the program has said who it is.
program_has_gone() {
    [[ ! -e pid || $(ps -o state= -p "$(<pid)") != [RSDT] ]]
}
