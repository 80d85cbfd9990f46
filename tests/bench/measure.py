"""Running contenders by turns, and printing what they took as Markdown tables."""

import dataclasses
import os
import pathlib
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable


@dataclasses.dataclass
class Setting:
    """What a run of the benchmark was asked for."""

    scratch: pathlib.Path
    runs: int
    shrink: int  # every amount of work is divided by this
    repositories: list[pathlib.Path]
    histories: list[int]  # the numbers of versions in the stores that queries are timed on
    stores: pathlib.Path  # where those stores are
    plots: pathlib.Path  # where plots are drawn
    work: str  # a contest is held only if its name matches this

    def amount(self, full: int, least: int = 1) -> int:
        return max(full // self.shrink, least)

    def fresh(self, name: str) -> pathlib.Path:
        path = self.scratch / name
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir()
        return path


@dataclasses.dataclass
class Sample:
    seconds: float = 0
    cpu: float = 0
    peak: int = 0  # bytes
    answer: str = ""  # contenders must agree on it

    def __add__(self, other: "Sample") -> "Sample":
        return Sample(self.seconds + other.seconds, self.cpu + other.cpu,
                      max(self.peak, other.peak), self.answer + other.answer)


def reap(process: subprocess.Popen) -> Sample:
    """Waits for a process, and gives the CPU time that it and its children used."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Sample(0, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def run(script: str, directory: pathlib.Path, *arguments: object) -> Sample:
    """Times a bash script, whose output is its answer. The arguments are its $1, $2 and so on."""
    start = time.perf_counter()
    with subprocess.Popen(["bash", "-eo", "pipefail", "-c", script, "-", *map(str, arguments)],
                          cwd=directory, stdout=subprocess.PIPE, text=True) as process:
        answer = process.stdout.read()
        used = reap(process)
    return Sample(time.perf_counter() - start, used.cpu, used.peak, answer)


def repeat(command: str, directory: pathlib.Path, *arguments: object) -> Sample:
    """Times a command that may be quick, as often as fills a fifth of a second."""
    first = run(f"{command} | cksum", directory, *arguments)
    times = max(1, min(50, int(0.2 / first.seconds)))
    loop = "for ((i = 0; i < %d; i++)); do %s >/dev/null; done"
    sample = run(loop % (times, command), directory, *arguments)
    return Sample(sample.seconds / times, sample.cpu / times, 0, first.answer)


def drop_caches() -> None:
    os.sync()
    pathlib.Path("/proc/sys/vm/drop_caches").write_text("3")


def duration(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e3)):
        if seconds * scale >= 0.9995:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def size(count: float) -> str:
    return f"{count / 2**20:.1f} MiB" if count >= 2**20 else f"{count / 1024:.0f} KiB"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(title: str, *headings: str) -> None:
    print(f"\n### {title}\n")
    row(*headings)
    row(*["---"] * len(headings))


def median(samples: list[Sample]) -> float:
    return statistics.median(sample.seconds for sample in samples)


def describe(samples: list[Sample]) -> str:
    """The median and half the range; then the median CPU time and the highest peak of memory."""
    times = [sample.seconds for sample in samples]
    spread = (max(times) - min(times)) / 2 / median(samples)
    cpu = statistics.median(sample.cpu for sample in samples)
    peak = max(sample.peak for sample in samples)
    memory = f", {peak >> 20} MiB" if peak else ""
    return f"{duration(median(samples))} ±{spread:.0%} ({duration(cpu)}{memory})"


def verdict(ratio: float, target: float) -> list[str]:
    return [f"{ratio:.3g}×", f"{target:.3g}×" + ("" if ratio >= target else ", **missed**")]


def contest_table(title: str, *peers: str) -> None:
    table(title, "Work", "pastfs", *peers, "Faster by", "Target")


def contest(setting: Setting, work: str, target: float, *contenders: Callable[[], Sample]) -> None:
    """Prints a row of a contest_table(). The first contender is pastfs."""
    if not re.search(setting.work, work):
        return
    samples: list[list[Sample]] = [[] for _ in contenders]
    for _ in range(setting.runs):
        for contender, taken in zip(contenders, samples):
            taken.append(contender())
    answers = {sample.answer for taken in samples for sample in taken}
    if len(answers) != 1:
        raise SystemExit(f"{work}: the answers differ: {sorted(answers)}")
    ratio = min(map(median, samples[1:])) / median(samples[0])
    row(work, *map(describe, samples), *verdict(ratio, target))
