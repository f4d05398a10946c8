# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Reading a run in several tasks. The unit tests of the analysis have the tasks that die.

# generate HOSTS RANKS
generate() {
    "$build/bench/generate_profile" --hosts "$1" --ranks "$2" --functions 100 --paths 200 run
}

check_same() {
    check_status 0
    cmp out alone || fail "the tasks did not print what one process does, once"
}

check_tidy() {
    [[ -z $(find . -name '.sonde-tasks-*') ]] || fail "the tasks have left $(find . -name '.sonde-tasks-*')"
}

# as_task RANK SIZE COMMAND...
as_task() {
    SLURM_JOB_ID=41 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=$2 SLURM_PROCID=$1 "${@:3}"
}

# Whichever task comes first leads, and may be done before the other starts.
both_hosts_have_read() {
    capture mpirun.openmpi -np 2 bash -c '((OMPI_COMM_WORLD_RANK == 1)) || shift "$0"; exec "$@"' \
        "${#elsewhere[@]}" "${elsewhere[@]}" "$sonde" report run --json --ranks --top 2 --timeline --verbose
    check_same
    check_tidy
    grep -q "on other read [1-9]" err && grep -q "on $HOSTNAME read [1-9]" err && grep -q 'took [1-9]' err
}

scenario_dividing_across_hosts() {
    need_commands mpirun.openmpi unshare hostname
    elsewhere=(unshare --uts --net)
    ((EUID == 0)) || elsewhere+=(--map-root-user)
    elsewhere+=(sh -c 'hostname other && exec "$@"' -)
    "${elsewhere[@]}" true 2>/dev/null || skip "private host names and networks are not allowed here"
    "$build/bench/generate_profile" --hosts 60 --ranks 240 run
    taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" "$sonde" report run --json --ranks --top 2 --timeline >alone
    wait_until both_hosts_have_read

    rm -r run
    generate 3 12
    "$sonde" report run >alone
    TERM=xterm capture mpirun.openmpi -np 4 "$sonde" report run
    check_same
}

scenario_dividing_under_hydra() {
    need_commands mpirun.mpich
    generate 3 12
    "$sonde" report run --mpi >alone
    capture mpirun.mpich -np 5 "$sonde" report run --mpi
    check_same
    "$sonde" export run --format folded >alone
    capture mpirun.mpich -np 2 sh -c '"$0" export run --format folded; true' "$sonde"
    check_same
    check_tidy

    # Each task's script has a use for its own.
    mpirun.mpich -np 2 sh -c '"$0" export run --format folded >"out.$PMI_RANK"; true' "$sonde"
    cmp out.0 alone
    cmp out.1 alone
    capture mpirun.mpich -np 2 "$sonde" export run --format folded --alone
    (($(wc -c <out) == 2 * $(wc -c <alone))) || fail "with --alone, not each task printed"
    capture mpirun.mpich -np 3 "$sonde" report nothing
    check_status 1
    (($(grep -c '^sonde: nothing' err) == 1)) || fail "the failure was not told once"
}

scenario_dividing_waits_for_nobody() {
    generate 4 8
    "$sonde" report run >alone
    capture env SLURM_JOB_ID=41 SLURM_PROCID=0 SLURM_NTASKS=8 "$sonde" report run --verbose
    check_same
    [[ ! -s err ]] || fail "a batch script was taken for a task"
    for _ in 1 2; do
        capture as_task 2 3 "$sonde" report run
        check_same
    done
    for rank in 0 1 0 1; do
        capture as_task "$rank" 3 "$sonde" report run
        check_status 0
        [[ ! -s out ]] || fail "a late task printed again"
    done
    check_tidy
}

scenario_dividing_a_read_only_run() {
    need_other_user
    generate 4 8
    "$sonde" report run >alone
    mkdir -m 700 cache
    chown 65534 cache
    chmod -R a+rX,go-w . 2>/dev/null
    chmod 1777 .sanitizer
    chmod 700 cache
    export SONDE_CACHE_DIR=$folder/cache
    capture as_task 1 2 "${as_nobody[@]}" "$sonde" report run
    check_same
    capture as_task 0 2 "${as_nobody[@]}" "$sonde" report run
    [[ ! -s out ]] || fail "the tasks did not meet in the cache"
    check_tidy

    export SONDE_CACHE_DIR=$folder/none
    capture as_task 0 2 "${as_nobody[@]}" "$sonde" report run
    check_same
    capture as_task 1 2 "${as_nobody[@]}" "$sonde" report run
    [[ ! -s out ]] || fail "without a folder, both tasks printed"
    grep -q 'leaves run to task 0' err || fail "the task did not say why it printed nothing"
}

scenario_dividing_an_index() {
    need_commands mpirun.mpich
    "$sonde" view --help >/dev/null 2>&1 || skip "this sonde has no viewer"
    "$build/bench/generate_trace" --ranks 16 --hosts 4 --events 2e4 run >/dev/null
    "$sonde" view run --html alone.html >/dev/null
    rm run/view.index
    echo "run is indexed." >alone
    capture mpirun.mpich -np 3 "$sonde" view run --index --divide
    check_same
    local made
    made=$(stat -c %z run/view.index)
    "$sonde" view run --html later.html >/dev/null
    [[ $(stat -c %z run/view.index) == "$made" ]] || fail "the tasks' index was not used"
    cmp later.html alone.html || fail "the tasks' index gives other answers"
    rm run/view.index
    mpirun.mpich -np 3 "$sonde" view run --html tasks.html --divide --verbose >/dev/null 2>err
    (($(grep -c 'one of 3 that shared the trace, analysed [1-9]' err) == 3)) || fail "the trace was not divided"
    cmp tasks.html alone.html || fail "the tasks made another page"
    check_tidy
}
