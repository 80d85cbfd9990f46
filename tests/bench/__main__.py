"""Times pastfs beside its peers, on one disk in one run, and prints Markdown tables.

A cell is the median time and half the range of the runs, then CPU time and peak memory: the
daemon's for a mount. It needs root, to drop caches and to mount btrfs.
"""

import argparse
import os
import pathlib
import platform
import re
import tempfile

from . import commands, keepers, live, plots, queries, remotes, restoring, scale, space
from .measure import Setting, run

PARTS = {part.__name__: part for part in (
    live.changes, live.reads, live.latency, live.idleness,
    keepers.saves, keepers.backups, space.space,
    queries.beside_sqlite, queries.extremes, queries.in_process, scale.growth, plots.plots,
    commands.watchers, commands.beside_git, restoring.burst, restoring.beside_git_restore,
    remotes.pushes,
)}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench BENCH_FLAGS=", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART",
                        help=", ".join(PARTS))
    parser.add_argument("--work", default="", metavar="REGEX",
                        help="of the rows that compare with a peer, run only those that match")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--shrink", type=int, default=1, help="divide all work by this")
    parser.add_argument("--histories", type=int, nargs="+", default=[1000000, 10000000],
                        metavar="VERSIONS")
    parser.add_argument("--git", type=pathlib.Path, nargs="+", default=[], metavar="REPOSITORY",
                        help="histories to import; without them those tables stay empty")
    parser.add_argument("--directory", help="work on the disk that holds this")
    parser.add_argument("--stores", type=pathlib.Path, metavar="DIRECTORY",
                        help="keep the long histories here, and use those that are there")
    parser.add_argument("--plots", type=pathlib.Path, default=".", metavar="DIRECTORY")
    return parser.parse_args()


def describe_machine(scratch: pathlib.Path) -> str:
    processor = re.search(r"model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    disk = run("findmnt --noheadings --output FSTYPE --target .", scratch).answer.strip()
    return (f"{os.cpu_count()} cores of {processor[1] if processor else platform.machine()}, "
            f"{memory / 2**30:.0f} GiB, Linux {platform.release().partition('-')[0]}, {disk}.")


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="pastfs-bench.", dir=arguments.directory) as scratch:
        setting = Setting(pathlib.Path(scratch).resolve(), arguments.runs, arguments.shrink,
                          [path.absolute() for path in arguments.git],
                          [count // arguments.shrink for count in arguments.histories],
                          (arguments.stores or pathlib.Path(scratch)).resolve(),
                          arguments.plots.resolve(), arguments.work)
        keepers.set_environment(setting)
        print(describe_machine(setting.scratch))
        for name in arguments.only:
            PARTS[name](setting)


main()
