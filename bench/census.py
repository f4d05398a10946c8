"""What a site's two variables cost short processes, and how fast a census loads and answers."""

import json
import resource
import shutil
from pathlib import Path

from measuring import Bench, interleave, mean_interval, print_table
from workloads import Workload

RUNS = 10_000
STARTS = 1000
LOAD_LIMIT_S = 60
ANSWER_LIMIT_S = 1


def module_file(bench: Bench, spool: Path) -> dict[str, str]:
    spool.mkdir(exist_ok=True)
    return {"LD_PRELOAD": str(bench.sonde.parent.parent / "lib/sonde/libsonde-agent.so"), "SONDE_SPOOL": str(spool)}


def starts(bench: Bench) -> None:
    module = module_file(bench, bench.folder / "short-spool")
    own = shutil.copy("/bin/true", bench.folder / "own")
    jobs = iter(range(1, 1000))

    def loop(program: str, variables: dict[str, str]) -> float:
        script = f"for _ in {{1..{STARTS}}}; do {program}; done"
        return bench.execute(["bash", "-c", script], None, SLURM_JOB_ID=str(next(jobs)), **variables).wall_s

    times = interleave({
        "native": lambda: loop("/bin/true", {}),
        "a program of the system": lambda: loop("/bin/true", module),
        "one of the user's own, opted out": lambda: loop(str(own), {**module, "SONDE_CENSUS": "off"}),
        "one of the user's own": lambda: loop(str(own), module),
    }, bench.rounds)
    native = times.pop("native")
    rows = [[name, mean_interval([1e6 * (a - b) / STARTS for a, b in zip(each, native)]).show(0)]
            for name, each in times.items()]
    title = f"{STARTS:,} starts of `true`, which natively takes {1e6 * mean_interval(native).value / STARTS:.0f} µs"
    print_table(title, ["Program", "Added to each, µs"], rows)


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def answers(bench: Bench, workload: Workload) -> None:
    """The runs are copies of a real one, under 5,000 job IDs in 50 projects and 12 months."""
    first, spool, database = bench.folder / "first-spool", bench.folder / "spool", bench.folder / "census.sqlite"
    bench.execute(workload.command, workload.folder, SLURM_JOB_ID="1", **module_file(bench, first))
    spool.mkdir()
    multiply = bench.sonde.parent.parent / "bench/multiply_run"
    bench.execute([str(multiply), str(next(first.iterdir())), str(spool), str(RUNS)])
    census = [str(bench.sonde), "census", str(spool), "--db", str(database)]
    rows = []
    cases: list[tuple[str, list[str], int]] = [
        ("the first load", ["--applications", "--json"], LOAD_LIMIT_S),
        ("all rankings, with nothing new to load", [], ANSWER_LIMIT_S),
        ("`--no-load`", ["--no-load"], ANSWER_LIMIT_S),
        ("`--functions --by application,project,month`", ["--functions", "--by", "app,project,month"], ANSWER_LIMIT_S),
        ("`--jobs --csv`", ["--jobs", "--csv"], ANSWER_LIMIT_S),
    ]
    for name, options, limit_s in cases:
        before_s = children_cpu_s()
        outcome = bench.execute(census + options)
        if "--json" in options and json.loads(outcome.output)["totals"]["runs"] != RUNS:
            raise SystemExit("bench: the census has not loaded every run")
        verdict = "met" if outcome.wall_s < limit_s else "missed"
        rows.append([name, f"{outcome.wall_s:.2f}", str(limit_s), verdict, f"{children_cpu_s() - before_s:.2f}"])
    title = f"{RUNS:,} runs of {workload.name}, in a database of {database.stat().st_size / 1e6:.0f} MB"
    print_table(title, ["Command", "s", "Target", "Verdict", "CPU s"], rows)


def census(bench: Bench, workloads: list[Workload]) -> None:
    starts(bench)
    answers(bench, workloads[0])
