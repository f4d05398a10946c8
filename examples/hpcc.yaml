# sonde bench examples/hpcc.yaml
#
# It works with Debian's package hpcc. For another build, add --set hpcc=PATH. The input is small, so that a run takes
# seconds; to rate a machine, raise its order and its grid, and --set ranks to the grid's size.
name: hpcc
description: The HPC Challenge benchmarks, rated by HPL

paths:
  hpcc: {about: "HPCC, from the package hpcc or your own build", default: hpcc}

parameters:
  ranks: 2

inputs: {hpccinf.txt: inputs/hpccinf.txt}
command: "mpirun -np {ranks} {hpcc}"
environment: {OMP_NUM_THREADS: 1, OPENBLAS_NUM_THREADS: 1}

figure_of_merit: {name: HPL rate, after: HPL_Tflops=, file: hpccoutf.txt, unit: TFLOP/s, better: higher}

checks:
  - {name: success, pattern: '^Success=(\d+)', file: hpccoutf.txt, equals: 1}

time_limit: 30min
max_runs: 10
