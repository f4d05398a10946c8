# sonde bench examples/unet3d.yaml --set unet3d=PATH/training/retired_benchmarks/unet3d/pytorch
#
# MLPerf's script expects the preprocessed KiTS19 data in /data, a writable /results, and PyTorch in `python`. For a
# container, add --mount /data --mount /results. A run trains until it reaches the target, which takes a GPU many hours,
# and how many depends on the seed: --set seed=1,2,3,4,5.
name: unet3d
description: Training 3D-UNet to MLPerf's target

paths:
  unet3d: {about: "the folder with run_and_time.sh in your copy of mlcommons/training"}

parameters:
  seed: 1

directory: "{unet3d}"
command: "bash {unet3d}/run_and_time.sh {seed}"

figure_of_merit: {name: time to train, pattern: '^RESULT,image_segmentation,-?\d+,(\d+),', unit: s, better: lower}

# The script reports a result even if the training gave up.
checks:
  - {name: mean dice, pattern: '"key": "eval_accuracy", "value": ([^,]+),', at_least: 0.908}
  - {name: status, pattern: '"key": "run_stop".*"status": "(\w+)"', equals: success}

warmup: 0
runs: 3
