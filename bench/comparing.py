"""Why pw.x does not scale from one rank to two, and does with two pools of k-points."""

from pathlib import Path

from measuring import Bench
from workloads import rewrite, write_inputs

EXPERIMENT = """\
commands:
  one: mpirun.openmpi -np 1 pw.x -in si.in
  two: mpirun.openmpi -np 2 pw.x -in si.in
  pools: mpirun.openmpi -np 2 pw.x -nk 2 -in si.in
inputs: [si.in]
checks:
  - contains: JOB DONE
warmup: 0
"""


def comparing(bench: Bench, inputs_script: Path) -> None:
    root = write_inputs(bench, inputs_script, "comparing")
    if root is None:
        return
    folder, sonde = root / "espresso", str(bench.sonde)
    rewrite(folder / "si.in", r"ecutwfc=\d+", "ecutwfc=60")
    rewrite(folder / "si.in", r"4 4 4 1 1 1", "6 6 6 1 1 1")
    (folder / "pw.yaml").write_text(EXPERIMENT)
    bench.execute([sonde, "bench", "-o", "pw", "--runs", str(bench.rounds), "pw.yaml"], folder)
    for variant in ("two", "pools"):
        output = bench.execute([sonde, "compare", "pw:one", f"pw:{variant}"], folder).output
        print(f"\n## sonde compare pw:one pw:{variant}\n\n```\n{output}```", flush=True)
