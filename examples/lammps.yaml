# sonde bench examples/lammps.yaml
#
# It works with Debian's package lammps. For another build, add --set lmp=PATH; for more ranks, --set ranks=1,2,4,8.
name: lammps
description: Molecular dynamics of a Lennard-Jones liquid

paths:
  lmp: {about: "LAMMPS, from the package lammps or your own build", default: lmp}

parameters:
  ranks: [1, 2]

inputs: {liquid.in: inputs/liquid.in}
command: "mpirun -np {ranks} {lmp} -in liquid.in -log none"
environment: {OMP_NUM_THREADS: 1}

figure_of_merit: {name: speed, pattern: '^Performance:.* ([\d.]+) timesteps/s', unit: steps/s, better: higher}

checks:
  - {name: energy, pattern: '^Energy per atom: (\S+)', equals: -4.58553537, tolerance: 1e-6}

time_limit: 10min
max_runs: 10
