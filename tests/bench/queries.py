"""Queries on long histories beside SQLite, and work whose cost must not follow size."""

import functools
import pathlib

from . import inputs
from .measure import Setting, contest, contest_table, duration, repeat, row, run, size, table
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
    with Pastfs(inputs.history(setting, setting.histories[0])) as mount:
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


def extremes(setting: Setting) -> None:
    table("Work that does not follow size", "Work", "Cost")
    count = setting.amount(1000000)
    with Pastfs(inputs.populated(setting, count, count)) as mount:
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
