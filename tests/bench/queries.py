"""Queries and views on long histories: beside SQLite, and as the history grows."""

import functools
import pathlib
import statistics

from . import inputs
from .measure import (Sample, Setting, contest, contest_table, duration, repeat, row, run, size,
                      table)
from .mounts import Pastfs

# The rows are stored as they are printed, and each of the two indexes covers its query.
LOAD = r"""pastfs query ..now >../rows
sqlite3 ../sqlite <<END
create table v(begin, end, type, size, path);
.mode tabs
.import ../rows v
create index by_begin on v(begin, path, end, type, size);
create virtual table r using rtree(id, first, last);
insert into r select rowid, unixepoch(begin) - 1700000000,
    iif(end = '-', 1e9, unixepoch(end) + 1 - 1700000000) from v;
analyze;
END"""
SELECT = "select begin, end, type, size, path from v"
ORDER = "order by begin, path"


def files_in(setting: Setting) -> int:
    return setting.amount(100000, 200)


def history(setting: Setting, versions: int) -> Pastfs:
    return Pastfs(inputs.history(setting, versions, files_in(setting)))


def printed(instant: str) -> str:
    return run('date -ud "$1" +%FT%T.%NZ', pathlib.Path("/"), instant).answer.strip()


def beside_sqlite(setting: Setting) -> None:
    middle = setting.histories[0] // 2 + 0.5
    first, last = inputs.instant(middle), inputs.instant(middle + 10)
    a, b, second = printed(first), printed(last), int(middle / 100)
    live = f"begin <= '{a}' and (end = '-' or end > '{a}')"
    began = f"{SELECT} where begin between '{a}' and '{b}' {ORDER}"
    in_tree = f"join r on r.id = v.rowid where first <= {second} and last >= {second}"

    contest_table("`pastfs query` from a shell", "sqlite3, B-tree", "sqlite3, R*Tree")
    with history(setting, setting.histories[0]) as mount:
        def command(text: str, argument: str) -> functools.partial:
            return functools.partial(repeat, text, mount.path, argument)

        mount.time("rm -f ../sqlite;" + LOAD)
        sqlite = 'sqlite3 -tabs ../sqlite "$1"'
        begun_in_tree = (f"{SELECT} join r on r.id = v.rowid where first between {second} and "
                         f"{second + 1} and begin between '{a}' and '{b}' {ORDER}")
        contest(setting, "10 rows", 1, command('pastfs query "$1" --began', f"{first}..{last}"),
                command(sqlite, began), command(sqlite, begun_in_tree))
        contest(setting, "100,000 rows", 3, command('pastfs query "$1"', first),
                command(sqlite, f"{SELECT} where {live} {ORDER}"),
                command(sqlite, f"{SELECT} not indexed {in_tree} and {live} {ORDER}"))


# $1 is an instant in the middle of history, $2 one 10 saves later and $3 one 1,000 saves later.
# The instant differs in each run, so the kernel has nothing of it cached.
LOOKS = {
    "`query`, 10 rows": 'pastfs query "$1..$2" --began',
    "`query`, 100,000 rows": 'pastfs query "$1"',
    "`query --json`, 100,000 rows": 'pastfs query "$1" --json',
    "`query` under a quiet directory": "pastfs query ..now quiet",
    "`query --deleted`, 1,000 saves": 'pastfs query "$1..$3" --deleted',
    "`status`": "pastfs status",
    "a lookup in `at/T`": 'test -f ".past/at/$1$((RANDOM % 1000))$i/src/d1/f123.c"',
    "list a directory of `at/T`": 'ls ".past/at/$1$((RANDOM % 1000))$i/src/d1"',
    "list a directory of `during`": 'ls ".past/during/$1$((RANDOM % 1000))$i..$3/src/d1"',
    "`find` in `changed`, 1,000 saves": 'find ".past/changed/$1$((RANDOM % 1000))$i..$3/"',
    "list a quiet directory of `all`": "ls .past/all/quiet",
    "`ls .past/at`": "ls .past/at",
}


def time_history(setting: Setting, versions: int) -> dict[str, float]:
    mount = history(setting, versions)
    samples: dict[str, list[Sample]] = {}
    for number in range(setting.runs):
        def note(name: str, sample: Sample, count: int = 1) -> None:
            samples.setdefault(name, []).append(Sample(sample.seconds / count))

        note("`mount`", run("pastfs mount mnt", mount.home))
        note("`umount`", run("pastfs umount mnt", mount.home))
        start = versions // 2 + 0.5 + number
        instants = [inputs.instant(start + saves) for saves in (0, 10, min(1000, versions // 4))]
        with mount:
            for name, command in LOOKS.items():
                note(name, repeat(command, mount.path, *instants))
            count = setting.amount(10000)
            note("a save", mount.time('mkdir -p new; cd new; workload saves "$1"', count), count)
            peak = mount.usage().peak
    times = {name: statistics.median(s.seconds for s in taken) for name, taken in samples.items()}
    return times | {"": peak}


def growth(setting: Setting) -> None:
    columns = [time_history(setting, versions) for versions in setting.histories]
    table("As history grows", "Work", *[f"{count:,} versions" for count in setting.histories],
          "Growth")
    for name in columns[0]:
        figures = [column[name] for column in columns]
        row(name or "the daemon's peak memory", *map(duration if name else size, figures),
            f"{figures[-1] / figures[0]:.2f}×")
    for jobs in (1, 2):
        times = [run('pastfs reindex --store mnt.pastfs --jobs "$1"', history(setting, count).home,
                     jobs).seconds for count in setting.histories]
        row(f"`reindex --jobs {jobs}`, versions a second",
            *[f"{count / seconds:,.0f}" for count, seconds in zip(setting.histories, times)], "")


def extremes(setting: Setting) -> None:
    table("Work that does not follow size", "Work", "Cost")
    count = setting.amount(1000000)
    with Pastfs(inputs.history(setting, count, count)) as mount:
        mount.time("mkdir -p src/empty")
        for name, label in (("empty", "an empty directory"), ("d0", "a million files' directory")):
            there_and_back = repeat('{ mv "src/$1" src/moved; mv src/moved "src/$1"; }',
                                    mount.path, name)
            row(f"`mv` {label}", duration(there_and_back.seconds / 2))

    # Ten copies of one GiB share their chunks, but not the lists of them that an append rewrites.
    mount = Pastfs(setting.fresh("live"))
    with mount:
        mount.time('cp "$1" one; for i in {1..10}; do cat one; done >ten',
                   inputs.random_file(setting))
    with mount:
        written = 'sync .; awk \'$1 == "wchar:" { print $2 }\' "/proc/$1/io"'
        before = int(mount.time(written, mount.daemon.pid).answer)
        after = int(mount.time(f"echo a line >>ten; {written}", mount.daemon.pid).answer)
        row("append a line to 10 GiB: bytes that the daemon writes", size(after - before))


def in_process(setting: Setting) -> None:
    for versions in setting.histories:
        print(run('index_bench "$1"', setting.scratch, versions).answer, flush=True)
