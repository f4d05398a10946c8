# sonde bench examples/lulesh.yaml --set lulesh=PATH/lulesh2.0
#
# It runs one rank, with or without MPI. --set threads=1,2,4,8 gives a longer scaling curve.
name: lulesh
description: The Sedov blast wave on an unstructured mesh

paths:
  lulesh: {about: "your build of LULESH 2.0 (LLNL/LULESH)"}

parameters:
  threads: [1, 2]
  size:
    15: {steps: 1000, energy: 5.702894e+04} # it reaches the end before that
    30: {steps: 100, energy: 1.322672e+06}

command: "{lulesh} -s {size} -i {steps}"
environment: {OMP_NUM_THREADS: "{threads}"}

# LULESH labels it z/s, but prints thousands of zones a second.
figure_of_merit: {name: FOM, after: "FOM =", unit: kz/s, better: higher}

checks:
  - {name: origin energy, after: Final Origin Energy, equals: "{energy}", tolerance: 0.0001%}
  - {name: asymmetry, after: MaxRelDiff, at_most: 1e-8}

time_limit: 10min
max_runs: 10
