# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# The experiment files in examples/, with a script in each program's place that prints a few lines in its format.

# shellcheck source=tests/scenarios/places.bash
source "$here/places.bash"

# reads EXAMPLE MERIT ARGUMENTS WRONG SETTING...: the lines are on stdin. The program must get ARGUMENTS, and be found
# incorrect once the sed script WRONG has changed its lines.
reads() {
    local settings=("${@:5}")
    cat >lines
    printf '%s\n' '#!/bin/sh' "echo \"\$*\" >$folder/arguments" \
        "if [ -e hpccinf.txt ]; then exec >hpccoutf.txt; fi" "sed \"\$(cat $folder/edit)\" $folder/lines" \
        "echo '$4' >$folder/edit" >run_and_time.sh
    chmod +x run_and_time.sh
    : >edit
    experiment "$checkout/examples/$1.yaml" --runs 2 --warmup 0 "${settings[@]/#/--set=}"
    check '[.trials[].status] == ["ok", "incorrect"] and .trials[0].merit == $merit' --argjson merit "$2"
    [[ $(<arguments) == "$3" ]] || fail "$1 was given: $(<arguments)"
    echo "$1.yaml" >>tried
}

scenario_examples_read_their_programs() {
    mkdir launcher
    printf '%s\n' '#!/bin/sh' 'shift 2' 'exec "$@"' >launcher/mpirun
    chmod +x launcher/mpirun
    PATH=$folder/launcher:$PATH
    touch graph.mtx

    reads xsbench 2345678 '-s small -m event' 's/945990 (Valid)/92607 (WARNING - INVALID CHECKSUM!)/' \
        xsbench=./run_and_time.sh <<'END'
Lookups:     17,000,000
Total Lookups/s:            2,345,678
Avg Lookups/s per MPI rank: 586,419
Verification checksum: 945990 (Valid)
END
    reads lulesh 1234.5678 '-s 15 -i 1000' 's/5.702894/5.702994/' lulesh=./run_and_time.sh size=15 threads=1 <<'END'
   Final Origin Energy =  5.702894e+04
        MaxRelDiff   = 3.104521e-13
FOM                  =  1234.5678 (z/s)
END
    reads gunrock 0.25 "--market $folder/graph.mtx --src 0 --validate" 's/: 0$/: 10/' \
        gunrock=./run_and_time.sh graph=graph.mtx <<'END'
GPU Elapsed Time : 0.25 (ms)
CPU Elapsed Time : 3.5 (ms)
Number of errors : 0
END
    reads unet3d 54321 1 's/0.9091/0.9/' unet3d=. <<'END'
:::MLLOG {"event_type": "POINT_IN_TIME", "key": "eval_accuracy", "value": 0.87, "metadata": {"epoch_num": 1000}}
:::MLLOG {"event_type": "POINT_IN_TIME", "key": "eval_accuracy", "value": 0.9091, "metadata": {"epoch_num": 1020}}
:::MLLOG {"event_type": "INTERVAL_END", "key": "run_stop", "value": null, "metadata": {"lineno": 1, "status": "success"}}
RESULT,image_segmentation,1,54321,root,2024-01-02 03:04:05 PM
END
    reads lammps 131.442 '-in liquid.in -log none' 's/4.5855/4.5856/' lmp=./run_and_time.sh ranks=2 <<'END'
Performance: 56782.926 tau/day, 131.442 timesteps/s, 2.154 Matom-step/s
Energy per atom: -4.58553537
END
    reads hpcc 0.0635 '' 's/=1$/=0/' hpcc=./run_and_time.sh <<'END'
Success=1
HPL_Tflops=0.0635
END
    (cd "$checkout/examples" && ls -- *.yaml) >all
    sort -o tried tried
    check_same all tried
}
