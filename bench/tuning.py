"""The tuner against the default, against fixed settings, and against the best of them for each shape."""

import os
import statistics
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from measuring import Bench, Outcome, interleave, print_table
from workloads import SOURCES, rewrite, write_inputs

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
CORES = len(os.sched_getaffinity(0))
Setting = dict[str, str]


def threads(count: int) -> Setting:
    return {f"{name}_NUM_THREADS": str(count) for name in ("OMP", "OPENBLAS", "MKL", "BLIS")}


def from_folders(*names: str) -> Setting:
    return {"LD_LIBRARY_PATH": ":".join(str(LIBRARIES / name) for name in names)}


@dataclass(frozen=True)
class Synthetic:
    items: str  # for programs/numerics.c
    default: Setting = field(default_factory=dict)
    processes: int = 1
    least_gain: float = 0


TINY = "dgemm:4:4:4:20000 ddot:1:16:1:100000 dgemv:12:12:1:30000"
LARGE = "dgemm:512:512:512:1 dgemv:1500:1500:1:10"
SKINNY = "dgemm:8:8:20000:20 dgemm:4000:16:16:40 dgemv:100:100:1:2000"
SYNTHETIC = {
    "tiny": Synthetic(TINY),
    "large": Synthetic(LARGE),
    "skinny": Synthetic(SKINNY),
    "mixed": Synthetic(f"{TINY} {LARGE} {SKINNY} dsyev:100:100:1:2"),
    "phase": Synthetic("dgemm:1000:64:64:8 dgemv:96:96:1:2000 / dgemm:512:512:512:1 dgemv:127:127:1:1000"),
    "reference": Synthetic("dgemm:400:400:400:1", from_folders("blas", "lapack"), least_gain=5),
    "oversubscribed": Synthetic("dgemm:128:128:128:4", from_folders("openblas-openmp"), CORES, least_gain=5),
    "fft": Synthetic("fft:512:512:1:1", least_gain=2),
}
REAL = ("espresso", "espresso-ranks", "hpcc", "numpy",
        "espresso-reference", "hpcc-reference", "numpy-reference")
PARTS = ("cost", *SYNTHETIC, *REAL)


@dataclass(frozen=True)
class Result:
    """Seconds, as the program measured them where it does; `wall` figures are those of the whole command."""

    name: str
    default: float
    fixed: dict[str, float]
    per_shape: float | None
    cold: float
    warm: float
    wall_ratio: float  # cold over default
    converged_s: float
    exploring_s: float  # what the cold run lost in trials and loading, by its own account

    def row(self) -> list[str]:
        best = min(self.fixed, key=lambda name: self.fixed[name])
        return [self.name, f"{self.default:.2f}", f"{self.fixed[best]:.2f} ({best})",
                f"{self.per_shape:.2f}" if self.per_shape else "", f"{self.cold:.2f}", f"{self.warm:.2f}",
                f"{self.converged_s:.2f}", f"{self.exploring_s:.2f}"]


def fixed_settings(name: str) -> dict[str, Setting]:
    if name == "fft":
        return {"FFTW_MEASURE": {"NUMERICS_MEASURE": "1"}}
    mkl = Path(os.environ.get("MKLROOT", "/nonexistent")) / "lib/libmkl_rt.so"
    libraries = {"OpenBLAS": from_folders("openblas-pthread")}
    if (LIBRARIES / "blis-openmp").exists() and name not in REAL:
        libraries["BLIS"] = from_folders("blis-openmp", "lapack")
    if mkl.exists() and name not in REAL:
        libraries["MKL"] = {"LD_PRELOAD": str(mkl), "MKL_THREADING_LAYER": "GNU"}
    counts = [1] if name in ("oversubscribed", *REAL) else sorted({1, CORES})
    settings = {f"{library} {count}": setting | threads(count)
                for library, setting in libraries.items() for count in counts}
    return settings | ({"reference": from_folders("blas", "lapack")} if name in ("tiny", "skinny", "mixed") else {})


def converged_s(outcome: Outcome) -> float:
    """When the choices had been made that bring nine tenths of the saving."""
    rows = outcome.report["tuning"]
    gains = sorted((row["chosen_at_s"], row["saved_s"]) for row in rows if (row["saved_s"] or 0) > 0)
    left = 0.9 * sum(saved for _, saved in gains)
    for moment, saved in gains:
        left -= saved
        if left <= 0:
            return float(moment)
    return 0


def compare(bench: Bench, command: Sequence[str], brief: Sequence[str], seconds_of: Callable[[Outcome], float],
            setting: Setting, cwd: Path | None = None) -> list[float]:
    """The default, cold and warm, and the last three of Result. BRIEF fills the cache with plans and copies."""
    for exploring in ("always", ""):
        bench.profile(brief, ["--tune"], cwd, SONDE_TUNE_EXPLORE=exploring, **setting)
    rounds = []
    for _ in range(bench.rounds):
        for path in (bench.folder / "cache/tuning").glob("decisions-*"):
            path.unlink()
        default = bench.execute(command, cwd, **setting)
        cold, warm = [bench.profile(command, ["--tune"], cwd, **setting) for _ in range(2)]
        rounds.append((seconds_of(default), seconds_of(cold), seconds_of(warm), cold.wall_s / default.wall_s,
                       converged_s(cold), cold.report["tuning_summary"]["exploring_s"]))
    return [float(statistics.median(column)) for column in zip(*rounds)]


def compile_numerics(bench: Bench) -> str:
    program = bench.folder / "numerics"
    if not program.exists():
        libraries = ["-llapack", "-lblas", "-lfftw3"]
        subprocess.run(["cc", "-O2", "-o", program, SOURCES / "numerics.c", *libraries], check=True)
    return str(program)


def synthetic(bench: Bench, name: str, seconds: float) -> Result:
    workload = SYNTHETIC[name]
    items = workload.items.split()
    launcher = ["mpiexec.mpich", "-np", str(workload.processes)] if workload.processes > 1 else []

    def command(rounds: int, limit_s: float) -> list[str]:
        return [*launcher, compile_numerics(bench), str(rounds), str(limit_s), *items]

    def round_times(outcome: Outcome) -> list[float]:
        """By item. Only workloads of one item have several processes, and the slowest counts."""
        times = [float(line) for line in outcome.output.split()]
        return [max(times)] if workload.processes > 1 else times

    def sampler(setting: Setting) -> Callable[[], list[float]]:
        return lambda: round_times(bench.execute(command(10**9, seconds / 25), None, **setting))

    default = threads(CORES) | workload.default
    # The least of several noisy times is too low, so each is a median.
    runs = interleave({key: sampler(value) for key, value in ({"default": default} | fixed_settings(name)).items()}, 3)
    samples = {key: [float(statistics.median(times)) for times in zip(*results)] for key, results in runs.items()}
    rounds = max(1, round(seconds / sum(samples["default"])))
    untuned, *tuned = compare(
        bench, command(rounds, 10**9), command(10**9, 0.5), lambda outcome: rounds * sum(round_times(outcome)), default)
    fixed = {key: rounds * sum(times) for key, times in samples.items()} | {"default": untuned}
    per_shape = rounds * sum(map(min, zip(*samples.values())))
    return Result(name, untuned, fixed, per_shape, *tuned)


def real(bench: Bench, part: str, seconds: float, inputs: Path) -> Result | None:
    """Programs get as many threads as there are cores, as they do when nothing is set. With "-reference", they get the
    BLAS and LAPACK that Debian installs unless it is asked for another. With "-ranks", each core has a rank too."""
    name, _, variant = part.partition("-")
    default = threads(CORES) | (from_folders("blas", "lapack") if variant == "reference" else {})
    folder = None
    if name == "numpy":
        script = ["/usr/bin/python3", str(SOURCES / "numerics.py")]
        rounds = round(seconds * 20 / float(bench.execute([*script, "20"], None, **default).output))
        command, brief = [*script, str(rounds)], [*script, "1"]
    else:
        root = bench.folder / "real" if (bench.folder / "real").exists() else write_inputs(bench, inputs, "real")
        if root is None:
            return None
        folder = root / name
        if name == "espresso":
            rewrite(folder / "si.in", r"ecutwfc=\d+", "ecutwfc=60, nbnd=24")
            rewrite(folder / "si.in", r"^ \d \d \d 1 1 1", " 5 5 5 1 1 1" if seconds >= 8 else " 3 3 3 1 1 1")
            command, brief = "pw.x -in si.in".split(), ["sh", "-c", "pw.x </dev/null; true"]
            if variant == "ranks":
                command = [*f"mpirun.openmpi --oversubscribe --bind-to none -np {CORES}".split(), *command]
        else:
            rewrite(folder / "hpccinf.txt", r"^\d+ +Ns", f"{round(1200 * (seconds / 10) ** 0.5)} Ns")
            command = "mpirun.openmpi --oversubscribe --bind-to none -np 2 hpcc".split()
            brief = ["sh", "-c", "timeout 3 hpcc; true"]
    untuned, *tuned = compare(
        bench, command, brief, lambda outcome: outcome.wall_s, default, folder)
    fixed = {key: bench.execute(command, folder, **value).wall_s for key, value in fixed_settings(name).items()}
    return Result(part, untuned, fixed | {"default": untuned}, None, *tuned)


def settled_cost_ns(bench: Bench, item: str, goes_elsewhere: bool) -> float:
    """With no probe, so that only the tuner's own work is seen, and by the quickest round, so that no other process
    is. Offered the reference BLAS, the smallest products go there; offered nothing, they stay."""
    calls = 20000
    command = [compile_numerics(bench), "500", "10", f"{item}:{calls}"]
    options = ["--tune", "--functions", "main"]
    backends = str(LIBRARIES / "blas/libblas.so.3") if goes_elsewhere else ""
    setting = from_folders("blas", "lapack") if goes_elsewhere else {}
    plain = min(float(bench.execute(command, None, NUMERICS_LEAST="1", **setting).output) for _ in range(3))
    tuned = min(float(bench.profile(command, options, NUMERICS_LEAST="1", SONDE_TUNE_BACKENDS=backends).output)
                for _ in range(3))
    return (tuned - plain) / calls * 1e9


def verdict(target: str, figure: str, is_met: bool) -> list[str]:
    return [target, figure, "met" if is_met else "missed"]


def verdicts(result: Result) -> list[list[str]]:
    name, gain = result.name, result.default / result.cold
    rows = [verdict(f"{name}: at most 2% slower than untuned, as a whole command", f"{result.wall_ratio - 1:+.1%}",
                    result.wall_ratio <= 1.02)]
    if name in REAL:
        return [*rows, verdict(f"{name}: a gain", f"{gain:.2f}x; warm {result.default / result.warm:.2f}x", gain > 1)]
    least_gain, best = SYNTHETIC[name].least_gain, result.per_shape or result.default
    if least_gain > 0:
        return [*rows, verdict(f"{name}: at least {least_gain:g}x",
                               f"{gain:.1f}x; warm {result.default / result.warm:.1f}x", gain >= least_gain)]
    rows.append(verdict(f"{name}: within 5% of the best per shape",
                        f"{result.cold / best - 1:+.1%}; warm {result.warm / best - 1:+.1%}",
                        result.cold <= 1.05 * best))
    if name == "mixed":
        ratio = result.cold / min(result.fixed.values())
        rows.append(verdict("mixed: ahead of every fixed setting", f"{ratio - 1:+.1%}", ratio < 1))
    return rows


def measure(bench: Bench, parts: Sequence[str], seconds: float, inputs: Path) -> None:
    print(f"{CORES} cores; OPENBLAS_CORETYPE is {os.environ.get('OPENBLAS_CORETYPE', 'not set')}.")
    header = ["workload", "default", "best fixed", "best per shape", "cold", "warm", "converged at", "exploring"]
    print_table("Seconds", header, [])
    targets = []
    for part in parts:
        if part == "cost":
            for item, goes_elsewhere in (("ddot:1:4:1", False), ("dgemm:2:2:2", False), ("dgemm:2:2:2", True)):
                cost_ns = settled_cost_ns(bench, item, goes_elsewhere)
                call = item.split(":")[0] + (" that goes to another library" if goes_elsewhere else "")
                targets.append(verdict(f"a settled {call} adds at most 10 ns", f"{cost_ns:.1f} ns", cost_ns <= 10))
        elif part == "oversubscribed" and not (LIBRARIES / "openblas-openmp").exists():
            print("| oversubscribed | skipped: libopenblas0-openmp is not installed |")
        elif result := real(bench, part, seconds, inputs) if part in REAL else synthetic(bench, part, seconds):
            print(f"| {' | '.join(result.row())} |", flush=True)
            targets += verdicts(result)
    print_table("Targets, for the cold run", ["target", "figure", "verdict"], targets)
