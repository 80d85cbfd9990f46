"""The live tree, beside two FUSE file systems that keep no history."""

import contextlib
import functools
import os
import subprocess
import time
from collections.abc import Callable, Iterator

from . import inputs
from .measure import (Sample, Setting, contest, contest_table, drop_caches, duration, row, table,
                      verdict)
from .mounts import Mount, Pastfs, bindfs, overlay

KINDS = (Pastfs, bindfs, overlay)
PEERS = ("bindfs", "fuse-overlayfs")
FINGERPRINT = "find . -type f -print0 | sort -z | xargs -0r cat | cksum"
COMMITS = """{ echo 'pragma journal_mode=wal; pragma synchronous=full; create table t(n, text);'
  seq -f 'insert into t values(%.0f, hex(zeroblob(100)));' "$1"; } | sqlite3 db"""


@contextlib.contextmanager
def every_core_busy() -> Iterator[None]:
    hogs = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(os.cpu_count())]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def change(setting: Setting, prepare: str, work: str, check: str, arguments: tuple,
           kind: Callable[..., Mount]) -> Sample:
    """Times work in a new mount until it is all on disk, and reads back what it left."""
    mount = kind(setting.fresh("live"))
    with mount:
        mount.time(prepare, *arguments)
    os.sync()
    with mount:
        sample = mount.time(work, *arguments) + mount.finish()
    with mount:
        sample.answer += mount.time(check).answer
    return sample


def changes(setting: Setting) -> None:
    def compare(name: str, target: float, work: str, *arguments: object, prepare: str = ":",
                check: str = FINGERPRINT) -> None:
        one = functools.partial(change, setting, prepare, work, check, arguments)
        contest(setting, name, target, *[functools.partial(one, kind) for kind in KINDS])

    def small_files(suffix: str, target: float) -> None:
        tar = inputs.source_tar(setting)
        compare(f"untar 8,000 files{suffix}", target, 'tar xf "$1"', tar)
        compare(f"`rm -r` them{suffix}", target, "rm -r tree", tar, prepare='tar xf "$1"')
        compare(f"10,000 saves of 4 KiB{suffix}", target, 'workload saves "$1"',
                setting.amount(10000))

    contest_table("Changing the live tree", *PEERS)
    small_files("", 2)
    with every_core_busy():
        small_files(", every core busy", 1)
    compare("25,000 appends of 4 KiB", 1.5, 'workload appends "$1"', setting.amount(25000))
    compare("10,000 random 4 KiB writes in 1 GiB", 1 / 1.5, 'workload writes "$1" random',
            setting.amount(10000), inputs.random_file(setting), prepare='cp "$2" .')
    compare("2,000 SQLite commits", 1 / 1.5, COMMITS, setting.amount(2000),
            check="sqlite3 db 'select sum(n) from t'")


def read(work: str, reset: str, cold: bool, mount: Mount) -> Sample:
    with mount:
        mount.time(reset if cold else f"{work}; {reset}")
        if not cold:
            return mount.time(work)
    drop_caches()
    with mount:
        return mount.time(work)


def reads(setting: Setting) -> None:
    mounts = [kind(setting.fresh(f"read-{kind.__name__}")) for kind in KINDS]
    for mount in mounts:
        with mount:
            mount.time('tar xf "$1"; cp "$2" .; cd tree; echo "*.o" >.gitignore;'
                       "git init -q; git add .; git -c gc.auto=0 commit -qm tree",
                       inputs.source_tar(setting), inputs.random_file(setting))

    def compare(name: str, work: str, cold: bool, reset: str = ":") -> None:
        contest(setting, f"{name}, {'cold' if cold else 'warm'}", 1 / 1.5 if cold else 1,
                *[functools.partial(read, work, reset, cold, mount) for mount in mounts])

    contest_table("Reading the live tree", *PEERS)
    for cold in (False, True):
        compare("`find`", "find tree -name .git -prune -o -name '*.h' -size +8 -print | wc -l",
                cold)
        compare("`grep -r`", "grep -rc --include '*.h' e tree | sort | cksum", cold)
        compare("`git status`", "git -C tree status --porcelain", cold,
                "rm -f tree/program/program; git -C tree status >/dev/null")
        compare("`make -j2`", "make -sj2 -C tree/program", cold, "rm -f tree/program/*.o")
    compare("read 1 GiB", "cksum random", True)
    compare("10,000 random 4 KiB reads", f"workload reads {setting.amount(10000)} random", True)


def latency(setting: Setting) -> None:
    figures: dict[Callable, list[list[float]]] = {Pastfs: [], bindfs: []}
    for _ in range(setting.runs):
        for kind, taken in figures.items():
            with kind(setting.fresh("live")) as mount:
                answer = mount.time('workload latency "$1"', setting.amount(100000)).answer
            taken.append([float(figure) for figure in answer.split()])

    table("The time of one save, over 100,000", "", "pastfs", "bindfs", "Faster by", "Target")
    for column, name in enumerate(("median", "99.9th percentile", "worst")):
        ours, theirs = (sorted(run[column] for run in taken)[len(taken) // 2]
                        for taken in figures.values())
        row(name, duration(ours), duration(theirs), *verdict(theirs / ours, 0.5 if column else 1))


def idleness(setting: Setting) -> None:
    table("CPU time of the daemon at rest", "While", "CPU time in each second")
    seconds = setting.amount(10)
    with Pastfs(setting.fresh("live")) as mount:
        mount.time('workload saves "$1"', setting.amount(1000))
        time.sleep(seconds)
        row("idle", duration(mount.time('sleep "$1"', seconds).cpu / seconds))
        trickle = mount.time('for ((i = 0; i < $1; i++)); do stat -f .; sleep 0.01; done',
                             seconds * 100)
        row("answering, and polling after, one request each 10 ms",
            duration(trickle.cpu / trickle.seconds))
