# sonde bench examples/gunrock.yaml --set gunrock=PATH/build/bin/bfs --set graph=PATH/GRAPH.mtx
#
# It serves builds for NVIDIA and for AMD, and sssp as well as bfs. Gunrock's source has a tiny graph to start with,
# datasets/chesapeake/chesapeake.mtx.
name: gunrock
description: A search of a graph on a GPU

paths:
  gunrock: {about: "bfs or sssp from your build of Gunrock (gunrock/gunrock)"}
  graph: {about: "a graph in Matrix Market format"}

parameters:
  source: 0 # without one, Gunrock starts each run from a random vertex

command: "{gunrock} --market {graph} --src {source} --validate"

# The run's own time also holds reading the graph and checking the result on the CPU.
figure_of_merit: {name: search time, after: GPU Elapsed Time, unit: ms, better: lower}

checks:
  - {name: errors, after: Number of errors, equals: 0}

time_limit: 30min
max_runs: 20
