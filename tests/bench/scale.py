"""Every command and view, on stores from an empty one to the longest history."""

import statistics

from . import inputs
from .measure import Setting, duration, repeat, row, run, size, table
from .mounts import Pastfs
from .restoring import and_back

# $1 is an instant in the middle of history, $2 one 10 saves later and $3 one 1,000 saves later.
# $4 is 1,000 saves before its end, and by $5 as many versions had ended. FRESH is about $1, but
# never an instant that the kernel has cached.
FRESH = "$1$((RANDOM % 1000))$i"
READING = {
    "`status`": "pastfs status",
    "`query`, 10 rows": 'pastfs query "$1..$2" --began',
    "`query` at an instant": 'pastfs query "$1"',
    "`query --json` at an instant": 'pastfs query "$1" --json',
    "`query` under a quiet directory": "pastfs query ..now quiet",
    "`query --deleted`, 1,000 saves": 'pastfs query "$1..$3" --deleted',
    "`query --name`, all of history": "pastfs query ..now --name f123.c",
    "a lookup in `at/T`": f'test -f ".past/at/{FRESH}/src/d1/f123.c"',
    "list a directory of `at/T`": f'ls ".past/at/{FRESH}/src/d1"',
    "list a directory of `during`": f'ls ".past/during/{FRESH}..$3/src/d1"',
    "`find` in `changed`, 1,000 saves": f'find ".past/changed/{FRESH}..$3/"',
    "list a quiet directory of `all`": "ls .past/all/quiet",
    "`ls .past/at`": "ls .past/at",
    "`log`": "pastfs log src/d1/f123.c",
    "`log --follow --distinct`": "pastfs log --follow --distinct src/d1/f123.c",
    "`diff`, 1,000 saves": '{ pastfs diff "$1..$3" || (($? == 1)); }',
    "`diff` of a directory, half of history": '{ pastfs diff "$1" src/d1 || (($? == 1)); }',
    "`diff --name-status`, half of history": '{ pastfs diff "$1" --name-status || (($? == 1)); }',
    "`watch --once`, 1,000 saves": 'pastfs watch --since "$4" --once',
    "`watch --once` of a directory, all of history": "pastfs watch --since @0 --once src/d1",
    "`timeline`, 1,000 saves": 'pastfs timeline "$1..$3"',
    "`timeline`, all of history": "pastfs timeline",
}
REVERTING = {
    "`restore` a file": "pastfs restore src/d1/f123.c",
    "`restore` a directory": 'pastfs restore src/d1 --at "$1"',
    "`restore` the top, 1,000 saves back": 'pastfs restore . --at "$4"',
    "`undo` 1,000 saves": 'pastfs undo "$4.." --by populate',
    "`export` a directory": 'pastfs export src/d1 "$(mktemp -d ../out.XXXX)" --at "$1"',
}

# These run once, in this order. Most read the whole store, and the last ones shorten its history.
TENDING = {
    "`tag`": "pastfs tag bench",
    "`keep`": "pastfs keep '*.o' --nothing --yes",
    "`export` the top": 'pastfs export ../top --at "$1"',
    "`du`": "pastfs du",
    "`check`": "pastfs check",
    "`check --data`": "pastfs check --data",
    "`reindex`": "pastfs reindex",
    "`purge` a file": "pastfs purge src/d1/f123.c --yes 2>&1",
    "`prune` 1,000 saves": 'pastfs prune --before "$5" --yes',
    "`compact`": "pastfs compact",
}
MEMORY = "the daemon's peak memory"


def open_copy(setting: Setting, versions: int) -> Pastfs:
    home = setting.fresh("scale")
    if versions:
        run('cp -a "$1" .; sync -f .', home, inputs.history(setting, versions) / "mnt.pastfs")
    else:
        run("pastfs mount mnt; pastfs umount mnt", home)
    return Pastfs(home)


def time_history(setting: Setting, versions: int) -> dict[str, float]:
    def possible(commands: dict[str, str]) -> list[tuple[str, str]]:
        return [(name, command) for name, command in commands.items()
                if versions or not any(path in command for path in ("src/", "quiet"))]

    def note(name: str, figure: float) -> None:
        figures.setdefault(name, []).append(figure)

    figures: dict[str, list[float]] = {}
    mount = open_copy(setting, versions)
    middle, span = versions // 2, min(1000, max(versions // 4, 10))
    early = inputs.files(setting, versions) + span
    instants = [inputs.instant(saves + 0.5)
                for saves in (middle, middle + 10, middle + span, versions - span, early)]

    for _ in range(setting.runs):
        for name in ("mount", "umount"):
            note(f"`{name}`", run('pastfs "$1" mnt', mount.home, name).seconds)
        with mount:
            for name, command in possible(READING):
                note(name, repeat(command, mount.path, *instants).seconds)
            note(MEMORY, mount.usage().peak)
    with mount:
        for name, command in possible(REVERTING) * setting.runs:
            note(name, and_back(mount, command, *instants).seconds)
        count = setting.amount(10000)
        for number in range(setting.runs):
            saves = mount.time('mkdir "new$2"; cd "new$2"; workload saves "$1"', count, number)
            note("a save", saves.seconds / count)
        for name, command in possible(TENDING):
            note(name, mount.time(command, *instants).seconds)
        peak = max(*figures.pop(MEMORY), mount.usage().peak)
    return {name: statistics.median(taken) for name, taken in figures.items()} | {MEMORY: peak}


def growth(setting: Setting) -> None:
    sizes = [0, max(setting.histories[0] // 100, 2000), *setting.histories]
    columns = [time_history(setting, versions) for versions in sizes]
    table("Every command and view, by the versions in the store", "Work",
          *[f"{count:,}" for count in sizes], "Last growth")
    for name in columns[-1]:
        spell = size if name == MEMORY else duration
        row(name, *[spell(column[name]) if name in column else "" for column in columns],
            f"{columns[-1][name] / columns[-2][name]:.2f}×")
