# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# `sonde run -- mpirun ...` across the hosts "near" and "far": namespaces with their own names, networks and clocks.

# new_host NAME: sets $host_pid. The namespaces have no names, and go with a process that ends with this scenario.
new_host() {
    unshare --net --uts --mount sh -c 'hostname "$0" && mount --bind hosts /etc/hosts && mount -t tmpfs tmpfs /dev/shm &&
        ip link set lo up && touch "$0.up" && exec tail -s 0.2 --pid "$1" -f /dev/null' "$1" $$ >/dev/null 2>&1 &
    host_pid=$!
    until [[ -e $1.up ]]; do
        kill -0 "$host_pid" 2>/dev/null || skip "namespaces can't be set up here"
        sleep 0.02
    done
}

# Sets $near and $far, which run their arguments there, and writes the stand-in for ssh that leads to "far".
need_two_hosts() {
    need_commands unshare nsenter ip hostname
    ((EUID == 0)) || skip "only root can join two networks"
    unshare --time --monotonic 1000 --fork true 2>/dev/null || skip "there are no time namespaces here"
    printf '%s\n' '127.0.0.1 localhost' '10.77.0.1 near' '10.77.0.2 far' >hosts
    new_host near
    near=(nsenter --target "$host_pid" --net --uts --mount "--wdns=$folder")
    new_host far
    far=(nsenter --target "$host_pid" --net --uts --mount)
    "${near[@]}" ip link add wire type veth peer name wire netns "$host_pid" || skip "veth pairs are not allowed here"
    "${near[@]}" sh -c 'ip address add 10.77.0.1/24 dev wire && ip link set wire up'
    "${far[@]}" sh -c 'ip address add 10.77.0.2/24 dev wire && ip link set wire up'

    # Like ssh, it passes on no variable and gives its words to a shell. That reads the file `login` first.
    export -p | grep -E ' (PATH|HOME|TMPDIR|LC_ALL|ASAN_OPTIONS|UBSAN_OPTIONS)=' | sed 's/^declare -x/export/' >login
    cat >remote-shell <<END
#!/bin/sh
while [ "\$1" != far ]; do shift; done
shift
exec env -i $(command -v nsenter) ${far[*]:1} $(command -v unshare) --time --monotonic 1000 --boottime 1000 --fork \\
    /bin/sh -c ". $folder/login; \$*"
END
    chmod +x remote-shell
    export OMPI_MCA_plm_rsh_agent=$folder/remote-shell HYDRA_LAUNCHER=rsh HYDRA_LAUNCHER_EXEC=$folder/remote-shell
    export PRTE_MCA_plm_ssh_agent=$folder/remote-shell
    unset OMPI_MCA_btl
    wrapper=("${near[@]}")
}

# across MPI PROGRAM: sets $launch, which starts the first rank near and the second far, and $program.
across() {
    need_mpi "$1" "$2"
    need_two_hosts
    launch=("mpirun.$1" -host 'near,far')
    [[ $1 == mpich ]] || launch=(mpirun.openmpi -host 'near:2,far:2' --map-by node)
}

# Open MPI 5 remarks on it when it loses a harmless race with its remote shell.
check_as_native_across() {
    sed -i '/plm:ssh: Warning: setpgid/d' native.err err
    check_as_native
}

check_ranks_on_both_hosts() {
    wait_until no_monitor_is_left
    check_profile exact
    report --ranks
    check '[.ranks[] | [.rank, .host, calls("compute")]] | sort == [[0, "near", 100], [1, "far", 200]]'
}

# carried COMMAND...: it does as it does natively, and both ranks of programs/mpi.c are measured.
carried() {
    native "$@"
    profile -- "$@"
    check_as_native_across
    check_ranks_on_both_hosts
}

# Sets $shown, a rank that first writes to RANK.seen what it was given of the user's own settings.
show_settings() {
    own=$bin/plugins/libinterposer.so
    shown=(sh -c 'preload=${LD_PRELOAD%"$SONDE_AGENT"}
        echo "${MINE-unset} ${preload%:}" >"${OMPI_COMM_WORLD_RANK:-$PMI_RANK}.seen" && exec "$0"' "$program")
}

# check_settings NEAR FAR
check_settings() {
    [[ $(<0.seen) == "$1" && $(<1.seen) == "$2" ]] || fail "the ranks were given: $(cat ./*.seen)"
}

scenario_openmpi_carries_beside_own_settings() {
    across openmpi mpi
    show_settings
    local script=(sh -c 'export MINE=1 LD_PRELOAD=$0 && exec "$@"' "$own")
    carried "${launch[@]}" -np 1 "${shown[@]}" : -x MINE=2 -x "LD_PRELOAD=$own" -host far -np 1 "${shown[@]}"
    check_settings 'unset ' "2 $own"
    carried "${script[@]}" "${launch[@]}" -np 2 "${shown[@]}"
    check_settings "1 $own" 'unset '
    echo "export LD_PRELOAD=$own" >>login
    export MINE=3 OMPI_MCA_mca_base_env_list=MINE
    carried "${launch[@]}" -np 2 "${shown[@]}"
    check_settings '3 ' "3 $own"
}

scenario_mpich_carries_beside_own_settings() {
    across mpich mpi
    show_settings
    export MINE=1
    carried "${launch[@]}" -genvnone -np 2 "${shown[@]}"
    check_settings '1 ' 'unset '
    carried "${launch[@]}" -np 1 "${shown[@]}" : -envlist MINE -env LD_PRELOAD "$own" -np 1 "${shown[@]}"
    check_settings '1 ' "1 $own"
}

scenario_carries_awkward_paths() {
    across openmpi mpi
    local awkward='it'\''s $HOME; "a" `run`! \*'
    capture "${wrapper[@]}" "$sonde" run -o "$awkward" --quiet -- "${launch[@]}" -np 2 "$program"
    check_status 0
    ln -s "$awkward" run
    check_ranks_on_both_hosts
}

# far_host_lacks MPI: first the run's folder, then sonde.
far_host_lacks() {
    across "$1" mpi
    mkdir unshared
    "${far[@]}" mount -t tmpfs tmpfs "$folder/unshared"
    native "${launch[@]}" -np 2 "$program"
    capture "${wrapper[@]}" "$sonde" run -o unshared/run --quiet -- "${launch[@]}" -np 2 "$program"
    check_as_native_across
    ln -s unshared/run run
    check_far_rank_is_missed

    "${far[@]}" mount -t tmpfs tmpfs "$build/lib/sonde"
    profile -- "${launch[@]}" -np 2 "$program"
    # Hydra passes LD_PRELOAD on by itself, and the loader remarks on it.
    [[ $1 == openmpi ]] || sed -i '/^ERROR: ld.so: .*libsonde-agent.so.*ignored/d' err
    check_as_native_across
    check_far_rank_is_missed
}

check_far_rank_is_missed() {
    report
    check 'calls("compute") == 100 and .run.complete == false and warns("rank")'
}

scenario_openmpi_far_host_lacks_sonde() { far_host_lacks openmpi; }
scenario_mpich_far_host_lacks_sonde() { far_host_lacks mpich; }

# one_run_across_hosts MPI
one_run_across_hosts() {
    across "$1" mpi_modes
    local command=("${launch[@]}" -np 3 "$program" blocking completions rooted communicators)
    native "${command[@]}"
    profile --trace -- "${command[@]}"
    check_as_native_across
    wait_until no_monitor_is_left
    check_traced_mpi
    check '[.machine.hosts[].name] | sort == ["far", "near"]'
    # The 1,000 s between the monotonic clocks must not show. A namespace can't shift the date, or make a clock drift.
    check '.run.wall_s < 500 and (.mpi.waits | [.late_sender_s, .late_receiver_s, .collective_s] | add < 500)'
    check '([.mpi.matrix[] | select((.from == 1) != (.to == 1)) | .bytes] | add) as $between
        | $between > 0 and .mpi.traffic.messages.between_hosts.bytes == $between'

    rm run/far.sonde
    report
    check '.run.complete == false and warns("rank") and .mpi.ranks == 3'
    check '.mpi.missing_ranks == [{first: 1, last: 1}] and .mpi.quality == "at_least"'
    "$sonde" report run >text
    check_text text MPI_
}

scenario_openmpi_one_run_across_hosts() { one_run_across_hosts openmpi; }
scenario_mpich_one_run_across_hosts() { one_run_across_hosts mpich; }

# srun_sees EXPECTED ARGUMENT...: programs/srun.c prints what Slurm's would read.
srun_sees() {
    local expected=$1 agent=$build/lib/sonde/libsonde-agent.so
    profile -- "$bin/srun" "${@:2}"
    check_status 0
    sed -E "s,$agent,AGENT,g; s/SONDE_AGENT(,SONDE_[A-Z_]+|,CUDA_INJECTION64_PATH)+/SETTINGS/g; s/,ASAN_OPTIONS=verify_asan_link_order=0//g" out >seen
    [[ $(<seen) == "$expected" ]] || fail "srun saw: $(<seen)"$'\n'"instead of: $expected"
}

scenario_srun_export_lists() {
    local ours=SETTINGS,LD_PRELOAD
    srun_sees '-n 2 app [AGENT]' -n 2 app
    srun_sees "--export=$ours=AGENT app [AGENT]" --export=none app
    check_text out SONDE_RUN SONDE_SOCKET SONDE_PROGRAM SONDE_ORIGIN
    srun_sees "-lN 2 --mpi pmix --export A,B='x,NONE',$ours=AGENT app --export=NONE [AGENT]" \
        -lN 2 --mpi pmix --export "A,B='x,NONE'" app --export=NONE
    srun_sees "--export=LD_PRELOAD=own,$ours=own:AGENT a : -n1 --export=LD_PRELOAD,SETTINGS b [AGENT]" \
        --export=LD_PRELOAD=own a : -n1 --export=LD_PRELOAD b
    srun_sees '--label app --export=NONE [AGENT]' --label app --export=NONE
    srun_sees '--export=ALL,LD_PRELOAD=own app [own:AGENT]' --export=ALL,LD_PRELOAD=own app
    SLURM_EXPORT_ENV=NONE srun_sees "app [AGENT] $ours=AGENT" app
    SLURM_EXPORT_ENV=ALL srun_sees 'app [AGENT] ALL' app
    srun_sees '--export [AGENT]' --export
}

# shared_between_hosts SONDE_WORD...: both tasks analyse events, and the result is that in the file `alone`.
shared_between_hosts() {
    capture "${near[@]}" "${launch[@]}" -np 2 "$sonde" "$@" --verbose
    check_status 0
    cmp out alone || fail "the tasks did not print what one process does"
    (($(grep -c 'one of 2 that shared the trace, analysed [1-9]' err) == 2))
}

# The generated trace is large enough to be divided unasked, if the other task comes in time.
scenario_openmpi_divides_a_trace_between_hosts() {
    across openmpi mpi
    profile --trace -- "${launch[@]}" -np 2 "$program"
    wait_until no_monitor_is_left
    "$sonde" report run --json --ranks >alone
    shared_between_hosts report run --json --ranks --divide || fail "the trace was not divided"
    "$build/bench/generate_trace" --ranks 256 --hosts 4 --skew 3 --drift 20 --events 1.1e6 large >/dev/null
    "$sonde" report large --json --ranks >alone
    wait_until shared_between_hosts report large --json --ranks

    "${far[@]}" ip route add prohibit 10.77.0.1/32
    "${near[@]}" ip route add prohibit 10.77.0.2/32
    export SLURM_JOB_ID=41 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2
    SLURM_PROCID=1 "${far[@]}" "$sonde" report "$folder/large" --json --ranks >far.out 2>far.err &
    SLURM_PROCID=0 "${near[@]}" "$sonde" report "$folder/large" --json --ranks >near.out 2>near.err
    wait $!
    cat near.out far.out | cmp - <("$sonde" report "$folder/large" --json --ranks --alone) ||
        fail "without a network, the result is another"
    grep -q 'alone: no other task could connect' near.err far.err || fail "the leader did not say why it was alone"
}
