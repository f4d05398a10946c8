# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# The scenarios of `make soak`, which take too long for `make test`.
# shellcheck source=tests/scenarios/cases/lasting.sh
source "$(dirname "${BASH_SOURCE[0]}")/cases/lasting.sh"

scenario_two_hundred_kills() {
    killed_at_random 200 >log
    echo "soak: all 200 killed runs open"
}

# Without the pages of files, which the kernel drops when it likes, and which would hide a leak.
resident_kb() {
    awk '$1 ~ /^(RssAnon|RssShmem|VmSwap):/ { sum += $2 } END { print sum }' "/proc/$1/status"
}

# stays_flat [OPTION...]: from the first sixth of the run to its last, neither a rank nor the monitor may grow by more
# than a tenth.
stays_flat() {
    local seconds=$((${SOAK_MINUTES:-30} * 60)) rank monitor turn
    need_program churn
    start "$@" -- mpirun.openmpi -np 2 "$bin/churn" "$seconds"
    wait_until test -s out
    rank=$(<out) monitor=$(monitors)
    for ((turn = 1; turn <= 6; turn++)); do
        sleep $((seconds / 6 - 1))
        echo "$turn/6: rank $(resident_kb "$rank") kB, monitor $(resident_kb "$monitor") kB, run $(du -sk run | cut -f1) kB" |
            tee -a memory
    done
    finish
    check_status 0
    report
    check '.run.complete and "\([.mpi.matrix[].messages] | add) messages" == $said' --arg said "$(tail -n 1 out)"
    awk 'NR == 1 { rank = $3; monitor = $6 } END { exit $3 > 1.1 * rank || $6 > 1.1 * monitor }' memory ||
        fail "memory has grown"
}

scenario_flat_memory() { stays_flat; }
scenario_flat_memory_traced() { stays_flat --trace; }
