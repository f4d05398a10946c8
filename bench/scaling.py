"""Reading a generated profile of 100,000 ranks, and indexing a trace: in one process, and divided among tasks."""

import hashlib
import os
import re
import resource
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from measuring import Bench, print_table

TARGET_S = 10
TARGET_BYTES = 1e9
OPEN_FILES = 1024
SHARES_HEADER = ("Tasks", "Files that the leader read", "Its CPU seconds", "The most of another task", "Seconds")
REPORTS = (("report",), ("report", "--json"))
# The first has as many rows for each rank as LAMMPS with every function probed.
SIZES: Sequence[tuple[int, int, Sequence[Sequence[str]]]] = (
    (1150, 2500, (*REPORTS, ("top", "--once"), ("export", "--format", "folded"))),
    (300, 600, REPORTS),
)


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_bytes: float
    digest: str
    errors: str


def limit_open_files() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(OPEN_FILES, most), most))


def measure(bench: Bench, command: Sequence[str]) -> Cost:
    out, err = bench.folder / "out", bench.folder / "err"
    environment = bench.environment(OMPI_MCA_rmaps_base_oversubscribe="1", OMPI_MCA_hwloc_base_binding_policy="none")
    with out.open("wb") as output, err.open("wb") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, env=environment, stdout=output, stderr=errors, preexec_fn=limit_open_files)
        _, status, usage = os.wait4(child.pid, 0)
        wall_s = time.perf_counter() - start
    if status != 0:
        raise SystemExit(f"bench: {' '.join(command)} failed:\n{err.read_text()[-2000:]}")
    digest = hashlib.sha256(out.read_bytes()).hexdigest()
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, digest, err.read_text())


def divided(bench: Bench, run: Path, tasks: int, alone: Cost) -> list[str]:
    cost = measure(bench, ["mpirun", "-np", str(tasks), str(bench.sonde), "report", str(run), "--verbose"])
    if cost.digest != alone.digest:
        raise SystemExit(f"bench: {tasks} tasks did not print what one process does")
    return shares_of(cost, tasks)


def shares_of(cost: Cost, tasks: int) -> list[str]:
    lines = re.findall(r"read (\d+) host files, and used ([\d.]+) s of CPU time(; it led)?", cost.errors)
    files, leader_s = next((files, cpu_s) for files, cpu_s, has_led in lines if has_led)
    others_s = max(float(cpu_s) for _, cpu_s, has_led in lines if not has_led)
    return [str(tasks), files, leader_s, f"{others_s:.2f}", f"{cost.wall_s:.1f}"]


def divided_index(bench: Bench) -> None:
    run = bench.folder / "traced"
    generator = bench.sonde.parent.parent / "bench/generate_trace"
    bench.execute([str(generator), "--ranks=4096", "--hosts=64", "--skew=1", "--events=1e8", str(run)])
    command = [str(bench.sonde), "view", str(run), "--index"]
    alone = measure(bench, command)
    rows = [["1", "64", f"{alone.cpu_s:.2f}", "", f"{alone.wall_s:.1f}"]]
    for tasks in (2, 8, 32):
        (run / "view.index").unlink()
        cost = measure(bench, ["mpirun", "-np", str(tasks), *command, "--divide", "--verbose"])
        if cost.errors.count("that shared the trace") != tasks:
            raise SystemExit(f"bench: {tasks} tasks did not share the trace:\n{cost.errors}")
        rows.append(shares_of(cost, tasks))
    shutil.rmtree(run)
    print_table("Indexing 10^8 events of 4,096 ranks with 64 clocks, on the same cores", SHARES_HEADER, rows)


def scaling(bench: Bench) -> None:
    generator, run = bench.sonde.parent.parent / "bench/generate_profile", bench.folder / "generated"
    if not generator.exists():
        print(f"Skipped: scale, because there is no {generator}; it is not installed.")
        return
    rows, shares = [], []
    for functions, paths, commands in SIZES:
        bench.execute([str(generator), f"--functions={functions}", f"--paths={paths}", str(run)])
        size = f"{functions:,} and {paths:,}; {sum(file.stat().st_size for file in run.iterdir()) / 1e9:.2f} GB"
        for words in commands:
            cost = measure(bench, [str(bench.sonde), *words, str(run)])
            verdict = "met" if cost.wall_s < TARGET_S and cost.peak_bytes < TARGET_BYTES else "missed"
            figures = [f"{cost.wall_s:.1f}", f"{cost.cpu_s:.1f}", f"{cost.peak_bytes / 1e6:.0f}"]
            rows.append([size, f"`{' '.join(words)}`", *figures, verdict if words in REPORTS else ""])
            if words == REPORTS[0] and functions == SIZES[0][0] and shutil.which("mpirun"):
                shares = [divided(bench, run, tasks, cost) for tasks in (4, 16)]
        shutil.rmtree(run)
    header = ["Functions and paths of a rank; the run", "Command", "Seconds", "CPU seconds", "Peak RSS, MB"]
    title = f"100,000 ranks in 1,000 host files, on {len(os.sched_getaffinity(0))} cores"
    print_table(title, [*header, "Target of 10 s and 1 GB"], rows)
    if shares:
        print_table("The first report under mpirun, on the same cores", SHARES_HEADER, shares)
        divided_index(bench)
    else:
        print("Skipped: dividing the report, because there is no mpirun.")
