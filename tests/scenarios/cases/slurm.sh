# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# The real Slurm, as a cluster of one node. It has its own munge key, settings and state in the scenario's folder, and
# a network of its own with nothing but the loopback interface, so it meets no other Slurm on this machine.

# shellcheck source=tests/scenarios/places.bash
source "$here/places.bash"

write_slurm_settings() {
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$1/munge.socket
StateSaveLocation=$1/state
SlurmdSpoolDir=$1/spool
SlurmctldPidFile=$1/controller.pid
SlurmdPidFile=$1/node.pid
SlurmctldLogFile=$1/controller.log
SlurmdLogFile=$1/node.log
PlugStackConfig=$1/no-plugins
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes=node Default=YES MaxTime=60
END
}

# daemon COMMAND...: within the cluster, in a process group that ends with the scenario.
daemon() {
    setsid "${wrapper[@]}" "$@" >>slurm/daemons.log 2>&1 &
    daemons+=($!)
    started+=($!)
    disown
}

# leave_slurm STATUS: a job's steps are in sessions of their own, and would outlive the daemons.
leave_slurm() {
    if (($1 != 0)) && timeout 10 "${wrapper[@]}" scancel --partition=main; then
        sleep 1
    fi
    (exit "$1") || leave_scenario
    leave_scenario
}

node_is_idle() {
    [[ $("${wrapper[@]}" sinfo --noheader --format=%t 2>/dev/null) == idle ]]
}

start_slurm() {
    PATH=$PATH:/usr/sbin
    need_commands slurmctld slurmd sbatch srun munged unshare nsenter ip hostname
    ((EUID == 0)) || skip "only root can start Slurm's daemons"
    unshare --uts --net true 2>/dev/null || skip "private host names and networks are not allowed here"
    unset "${!SLURM_@}" "${!SBATCH_@}" "${!SRUN_@}"
    export SLURM_CONF=$folder/slurm/slurm.conf
    mkdir -p slurm/{state,spool}
    write_slurm_settings "$folder/slurm"
    head -c 128 /dev/urandom >slurm/munge.key

    # getaddrinfo() gives no addresses on a host that has only 127.0.0.1.
    daemon unshare --uts --net sh -c 'hostname node && ip link set lo up && ip address add 127.0.0.2/8 dev lo &&
        touch slurm/network && exec sleep 600'
    await slurm/network
    wrapper=(nsenter --target "${daemons[0]}" --uts --net)
    daemon munged --foreground --force "--key-file=$folder/slurm/munge.key" "--socket=$folder/slurm/munge.socket" \
        "--pid-file=$folder/slurm/munge.pid" "--seed-file=$folder/slurm/munge.seed"
    await slurm/munge.socket
    daemon slurmctld -D
    wait_until grep -qs 'Running as primary' slurm/controller.log
    daemon slurmd -D -N node
    wait_until node_is_idle
    trap 'leave_slurm $?' EXIT
}

# `finish` forgets all process groups.
finish_experiment() {
    finish
    started=("${daemons[@]}")
}

queue_is() {
    [[ $("${wrapper[@]}" squeue --noheader "--format=${2:-%T}") == "$1" ]]
}

check_nothing_is_left() {
    queue_is '' || fail "a job is left: $("${wrapper[@]}" squeue)"
    wait_until program_has_gone
}

slurm_tasks_share_a_run() {
    capture "${wrapper[@]}" srun --ntasks=3 "$sonde" run -o run -- "$bin/steps" work
    check_status 0
    check_profile exact
    check '.run.processes == 3 and [.machine.hosts[].name] == ["node"]'
    capture "${wrapper[@]}" srun --ntasks=3 "$sonde" run -o run -- touch harm
    check_status 125
    [[ ! -e harm ]] || fail "a second launch ran in the first one's folder"
}

slurm_tasks_divide_a_trace() {
    "$build/bench/generate_trace" --ranks 16 --hosts 4 --skew 1 --events 2e4 traced >/dev/null
    capture "${wrapper[@]}" srun --ntasks=3 "$sonde" report traced --json --ranks --divide --verbose
    check_status 0
    "$sonde" report traced --json --ranks | cmp - out || fail "the tasks did not print what one process does"
    (($(grep -c 'one of 3 that shared the trace, analysed [1-9]' err) == 3)) || fail "the trace was not divided"
}

slurm_values_stay_arguments() {
    local place
    for place in sbatch srun; do
        write_echoing_experiment 'echo "$SLURM_JOB_ID" >id'
        experiment echo.yaml --runs 1 --on $place
        check_echoed 1
        check '.place.name == $place and (.trials[0].place | [.job, .nodes] == [$id, "node"])' \
            --arg place $place --arg id "$(<id)"
    done
}

slurm_secrets_are_not_kept() {
    printf '%s\n' 'command: sh secret.sh' 'environment: {GIVEN: a$TOKEN}' 'warmup: 0' 'runs: 1' >secret.yaml
    echo 'printf %s "$GIVEN" >given; stat -c %a results/trials/0001/job.sh >mode' >secret.sh
    TOKEN=hunter2xyzzy$ODD_VALUE experiment secret.yaml --on sbatch
    check_status 0
    [[ $(<given) == "ahunter2xyzzy$ODD_VALUE" && ! -e harm ]] || fail "the variable was $(<given)"
    [[ $(<mode) == 600 ]] || fail "others could read the job's script"
    ! grep -rq hunter2xyzzy results || fail "the folder holds a secret"
}

slurm_cancelled_job_is_not_counted() {
    printf '%s\n' 'trap "exit 0" TERM' 'touch pid.ready' 'sleep 600 & wait' >graceful.sh
    start_experiment --runs 1 --warmup 0 --on sbatch -- sh graceful.sh
    await pid.ready
    "${wrapper[@]}" scancel --partition=main
    finish_experiment
    check '[.trials[].status] == ["failed"]'
}

# mpirun must find as many slots as it was asked for ranks.
slurm_has_slots_for_ranks() {
    command -v mpirun.openmpi >/dev/null || { echo 'SKIPPED: mpirun.openmpi is not installed' && return; }
    OMPI_MCA_rmaps_base_oversubscribe=0 OMPI_MCA_oob_tcp_if_include=lo experiment --runs 1 --warmup 0 --on srun -- \
        mpirun.openmpi -np 3 sh -c 'echo "$SLURM_NTASKS" >>tasks'
    check_status 0
    [[ $(xargs <tasks) == '3 3 3' ]] || fail "the ranks saw these numbers of tasks: $(<tasks)"
}

slurm_starts_containers() {
    use_stand_ins
    echo image >app.sif
    write_echoing_experiment :
    experiment echo.yaml --runs 1 --on sbatch --image app.sif --gpus nvidia --place-option=--partition=main
    check_echoed 1
    check '.trials[0].place.nodes == "node" and .place.image_digest != null'
    check_text engine/calls '\[--nv\] .*\[run\]'
}

slurm_queue_is_not_the_programs_time() {
    write_echoing_experiment :
    start_experiment echo.yaml --runs 1 --time-limit 3s --on sbatch --place-option=--hold
    wait_until queue_is PENDING
    sleep 3.1
    "${wrapper[@]}" scontrol release "$("${wrapper[@]}" squeue --noheader --format=%i)"
    finish_experiment
    check_echoed 1
    check '.trials[0].place.waited_s | tonumber > 3'
}

slurm_jobs_are_ended() {
    local place
    for place in sbatch srun; do
        write_endless_experiment
        experiment endless.yaml --on $place
        check '[.trials[].status] == ["timed_out"]'
        check_nothing_is_left

        start_experiment endless.yaml --on $place --place-option=--hold
        wait_until queue_is PENDING
        kill -INT -- "-$job"
        finish_experiment
        check_nothing_is_left
    done
    write_endless_experiment none
    start_experiment endless.yaml --on sbatch
    await pid
    kill -KILL "$job"
    finish_experiment
    wait_until queue_is ''
    check_nothing_is_left
}

slurm_refusals_are_explained() {
    experiment --on sbatch --place-option '-p nowhere' -- true
    ((status != 0)) || fail "a job ran in a partition that does not exist"
    check_text err 'invalid partition'
    experiment --on sbatch --time-limit 2h -- true
    check_text err 'would never start the job: PartitionTimeLimit'
    check_nothing_is_left
}

scenario_slurm() {
    local part daemons=()
    start_slurm
    for part in tasks_share_a_run tasks_divide_a_trace values_stay_arguments has_slots_for_ranks \
        queue_is_not_the_programs_time secrets_are_not_kept cancelled_job_is_not_counted starts_containers \
        jobs_are_ended refusals_are_explained; do
        echo "== $part, at $SECONDS s"
        "slurm_$part"
        wait_until queue_is ''
    done
}
