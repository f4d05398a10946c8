# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Jobs that are measured through two variables alone, and the census of their runs.

# Sets $module, which goes in front of a command as a module file would.
open_spool() {
    mkdir -m 1777 spool
    unset "${!SLURM_@}" "${!PBS_@}" "${!LSB_@}" "${!FLUX_@}"
    module=(env "LD_PRELOAD=${sonde%/bin/*}/lib/sonde/libsonde-agent.so" "SONDE_SPOOL=$folder/spool")
}

census() {
    "$sonde" census spool --db census.sqlite --json "$@" >report.json 2>err || fail "sonde census $* failed"
}

job_monitors() {
    monitors_with SONDE_SPOOL ' --session=.*'
}

no_job_monitor_is_left() {
    [[ -z $(job_monitors) ]]
}

# As a scheduler does at the end of a step.
kill_job_monitors() {
    job_monitors | xargs -r kill -KILL 2>/dev/null || true
    wait_until no_job_monitor_is_left
}

check_runs() {
    local count
    count=$(find spool -mindepth 1 -maxdepth 1 | wc -l)
    ((count == $1)) || fail "the spool has $count runs and not $1"
}

census_holds() {
    census "${@:2}"
    holds "$1"
}

scenario_census_of_jobs() {
    need_program blas
    open_spool
    native "$bin/blas"
    local slurm=(SLURM_JOB_ID=41 SLURM_JOB_ACCOUNT=chem OMP_PLACES=hunter OMP_SECRET=hunter HOME=/hunter)
    capture "${module[@]}" "${slurm[@]}" sh -c '"$0" hunter | cat' "$bin/blas"
    check_as_native
    "${module[@]}" "${slurm[@]}" SLURM_STEP_ID=0 "$bin/steps" work say=hunter >/dev/null 2>&1
    "${module[@]}" LSB_JOBID=7 LSB_JOBINDEX=1 SONDE_PROJECT='=1+1' "$bin/steps" work >/dev/null
    "${module[@]}" LSB_JOBID=7 LSB_JOBINDEX=2 "$bin/steps" work >/dev/null
    kill_job_monitors

    census --jobs --shapes --functions
    check '.load.new == 4 and [.jobs[] | [.job_id, .array_index, .project, .runs, .state]] ==
        [["41", null, "chem", 2, "complete"], ["7", "1", "=1+1", 1, "complete"], ["7", "2", null, 1, "complete"]]'
    check '[.shapes[] | select(.name == "dgemm_") | [.sizes, .calls]] | sort == [["m=300 n=150 k=70", 40], ["m=5 n=11 k=23", 7]]'
    check 'row("work") | .calls == 3 and .jobs == 3'
    "$sonde" census spool --db census.sqlite --jobs --csv >jobs.csv
    check_text jobs.csv '^job_id,' '^41,,,slurm,,chem,' "^7,7,1,lsf,,\"'=1\+1\","
    "$sonde" census spool --db census.sqlite --by project --project chem >out
    check_text out '^Project chem: .* in 1 job$' 'dgemm_ +m=300 n=150 k=70'

    # The files are compressed, so they are searched through all that a report can show.
    local run
    for run in spool/*; do
        "$sonde" report "$run" --json --machine --resources >>shown
    done
    ! grep -rq hunter spool census.sqlite shown || fail "an argument or a variable was kept"
    [[ $(stat -c %a census.sqlite) == 600 ]] || fail "the database is open to others"

    rm -r spool/*
    census
    check '.load.new == 0 and .totals.jobs == 3'
}

scenario_census_leaves_alone() {
    open_spool
    native "$bin/steps" work
    "${module[@]}" sh -c 'ls / | sort | wc -l' >/dev/null
    capture "${module[@]}" SONDE_CENSUS=off "$bin/steps" work
    check_as_native
    # As if from another installation.
    cp "$build/lib/sonde/libsonde-agent.so" .
    wrapper=("${module[@]}" "LD_PRELOAD=$folder/libsonde-agent.so")
    profile -- "$bin/steps" work
    check_as_native
    check_profile budgeted
    wrapper=()
    if [[ -x $bin/steps_asan ]]; then
        "${module[@]}" "$bin/steps_asan" work >/dev/null
    fi
    check_runs 0

    native "$bin/steps" work
    capture "${module[@]}" "SONDE_SPOOL=$folder/missing" "$bin/steps" work
    check_as_native
    [[ ! -e missing ]] || fail "a spool was made"
    kill_job_monitors
}

scenario_census_without_descriptors() {
    open_spool
    native "$bin/steps" work
    local limit monitor
    for limit in 4 5 6 7; do
        prlimit "--nofile=$limit" env true 2>/dev/null || continue
        capture prlimit "--nofile=$limit" "${module[@]}" "SLURM_JOB_ID=$limit" "$bin/steps" work
        check_as_native
        for monitor in $(job_monitors); do
            [[ $(readlink "/proc/$monitor/fd/"[12]) != *"$folder/out"* ]] || fail "the monitor holds the job's output"
        done
    done
    kill_job_monitors
}

scenario_census_without_room() {
    need_other_user
    unshare -m true || skip "no file system can be mounted here"
    open_spool
    native "$bin/steps" work
    local options
    for options in ro nr_inodes=2 size=4k; do
        capture unshare -m sh -ec 'mount -t tmpfs -o "$0" none spool; exec "$@"' "$options" \
            "${module[@]}" "SLURM_JOB_ID=$options" "$bin/steps" work
        check_as_native
    done
    kill_job_monitors
}

scenario_census_of_a_growing_run() {
    open_spool
    "${module[@]}" "$bin/steps" work mark=ready await=go work >/dev/null &
    local program=$!
    await ready
    wait_until census_holds '.totals.running_runs == 1 and calls("work") == 1'
    check '.totals.core_hours_high == null'
    [[ $(readlink "/proc/$(job_monitors)/fd/"[012] | sort -u) == /dev/null ]] || fail "the monitor holds the job's files"
    touch go
    wait "$program"
    census
    check '.load.replaced == 1 and .totals.runs == 1 and .totals.running_runs == 0 and calls("work") == 2'
    wait_until no_job_monitor_is_left
    cp -r spool/* spool/copy
    census
    check '.load.copies == 1 and .totals.runs == 1 and .totals.incomplete_runs == 0 and calls("work") == 2'
}

scenario_census_of_short_programs() {
    open_spool
    "${module[@]}" bash -c 'for _ in {1..200}; do "$0" work=1; done; "$0" await=go' "$bin/steps" >out &
    local script=$!
    # The last one is turned away too, and is taken up because it lasts.
    if "$bin/perf_events"; then
        wait_until census_holds '[.jobs[] | .processes + .unmeasured_processes] == [201] and .totals.running_runs == 1' --jobs
    fi
    touch go
    wait "$script"
    (($(wc -l <out) == 200)) || fail "some programs did not run"
    wait_until census_holds '[.jobs[] | .processes + .unmeasured_processes] == [201] and .totals.running_runs == 0' --jobs
    check '.jobs[0] | .unmeasured_processes > 0 and .state == "incomplete" and .core_hours_high == null'
    kill_job_monitors
}

scenario_census_among_users() {
    need_other_user
    open_spool
    local as_other=(setpriv --reuid 65533 --regid 65533 --clear-groups) victim
    mkdir -m 1777 open
    cd open || exit
    "${as_nobody[@]}" "${module[@]}" SLURM_JOB_ID=5 "$bin/steps" work >/dev/null
    victim=$(echo "$folder"/spool/*)
    (umask 0 && cd "$folder/open" && rm -f ./* && "${as_other[@]}" "${module[@]}" SLURM_JOB_ID=5 "$bin/steps" work work >/dev/null)
    cd ..
    kill_job_monitors
    ! "${as_other[@]}" ls "$victim" 2>/dev/null || fail "a run is open to another user"
    "${as_other[@]}" sh -ec 'cd spool; ln -s "$0" link; mkfifo fifo; mkdir inner pipe damaged huge
        ln -s "$0/launch" inner/a.sonde; mkfifo pipe/a.sonde; echo nonsense >damaged/a.sonde; truncate -s 1G huge/a.sonde' "$victim"

    census --jobs
    check '[.jobs[] | [.job_id, .uid, .runs]] == [["5", 65534, 1], ["5", 65533, 1]]'
    check '[.load.refused[].folder] | sort == ["damaged", "fifo", "huge", "inner", "link", "pipe"]'
    census --without-user 65533
    check 'calls("work") == 1 and (.load.refused | length) == 6'
    ! "${as_other[@]}" "$sonde" census --db census.sqlite 2>/dev/null || fail "the database is open to another user"
    "${as_other[@]}" "$sonde" census spool --db open/own.sqlite --json >report.json 2>err
    check '.load.closed == 1 and calls("work") == 2'
}

# Another user has seen the name of a job's socket, and holds it when the job's next program starts.
scenario_census_name_is_taken() {
    need_other_user
    need_commands /usr/bin/python3
    open_spool
    "${module[@]}" SLURM_JOB_ID=6 "$bin/steps" work mark=ready await=go >/dev/null &
    local program=$! inode name
    await ready
    inode=$(readlink "/proc/$(job_monitors)/fd/3" | tr -dc 0-9)
    name=$(awk -v inode="$inode" '$7 == inode { print substr($8, 2) }' /proc/net/unix)
    touch go
    wait "$program"
    kill_job_monitors
    setsid "${as_nobody[@]}" /usr/bin/python3 -c 'import socket, sys, time
held = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
held.bind("\0" + sys.argv[1])
held.listen()
print("held", flush=True)
time.sleep(60)' "$name" >holder &
    started+=($!)
    wait_until grep -q held holder
    "${module[@]}" SLURM_JOB_ID=6 "$bin/steps" work >/dev/null
    kill_job_monitors
    census
    check '.totals.jobs == 1 and calls("work") == 2'
}

scenario_census_of_ranks() {
    local mpi
    open_spool
    for mpi in openmpi mpich; do
        need_mpi "$mpi" mpi
        setsid -w "${module[@]}" "${launch[@]}" "$program" >/dev/null
    done
    census --jobs --routines
    check '[.jobs[] | [.runs, .processes, .state]] == [[1, 2, "complete"], [1, 2, "complete"]]'
    check '[.routines[] | select(.name | test("MPI_Init$")) | .calls] | add == 4'
    kill_job_monitors
}
