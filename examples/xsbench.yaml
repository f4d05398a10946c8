# sonde bench examples/xsbench.yaml --set xsbench=PATH/XSBench
#
# It serves every build of XSBench: OpenMP, CUDA, HIP, SYCL and OpenCL. All have the event method, and only OpenMP's has
# the other (--set method=history). --set size=large needs 6 GB.
name: xsbench
description: Look-ups of neutron cross sections, the kernel of Monte Carlo transport

paths:
  xsbench: {about: "your build of XSBench (ANL-CESAR/XSBench)"}

parameters:
  size: small
  method: event

command: "{xsbench} -s {size} -m {method}"

# A build with MPI adds a figure for each rank, which is not this one.
figure_of_merit: {name: rate, pattern: '^(?:Total )?Lookups/s:\s*([\d,]+)', unit: look-ups/s, better: higher}

# XSBench knows the right checksum for both sizes and methods: 945990 for these.
checks:
  - {name: checksum, pattern: 'Verification checksum: (\d+) \(Valid\)'}

time_limit: 20min
max_runs: 10
