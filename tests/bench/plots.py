"""The time of a query against the size of the history and of the window, drawn by gnuplot."""

import statistics

from . import inputs
from .measure import Setting, duration, repeat, row, run, table
from .mounts import Pastfs

# $1 is the file, $2 the label of the x axis, and $3 the data, with a line of headings.
DRAW = r"""gnuplot <<END
\$data <<DATA
$3
DATA
set terminal svg size 720,400 font "sans-serif,13" background "white"
set output "$1"
set datafile separator tab
set logscale xy; set grid; set key outside below autotitle columnhead noenhanced
set xlabel "$2"; set ylabel "milliseconds, from a shell"; set format x "%.0s%c"
stats \$data using 1 nooutput
plot for [i = 2:STATS_columns] \$data using 1:(column(i) * 1000) with linespoints lw 2 \
    title columnhead(i)
END"""

# $1 is an instant in the middle of history, and $2 one 10 saves later.
QUERIES = {
    "10 changes": 'pastfs query "$1..$2" --began',
    "a quiet directory": "pastfs query ..now quiet",
    "all files at an instant": 'pastfs query "$1" --count',
    "the same by a scan": 'pastfs query "$1" --count --index scan',
}
METHODS = ("auto", "both", "epi", "mrst", "scan")


def seconds(setting: Setting, mount: Pastfs, command: str, *arguments: object) -> float:
    return statistics.median(repeat(command, mount.path, *arguments).seconds
                             for _ in range(setting.runs))


def report(setting: Setting, name: str, headings: list[str], lines: dict[int, list[float]]) -> None:
    table(f"Query time by {headings[0]}", *headings)
    for x, times in lines.items():
        row(f"{x:,}", *map(duration, times))
    data = [headings, *([x, *times] for x, times in lines.items())]
    run(DRAW, setting.plots, name, headings[0],
        "\n".join("\t".join(map(str, line)) for line in data))


def by_history(setting: Setting) -> None:
    lines = {}
    shorter = [max(setting.histories[0] // part, 2000) for part in (100, 10)]
    for versions in sorted({*shorter, *setting.histories}):
        instants = [inputs.instant(versions // 2 + 0.5 + saves) for saves in (0, 10)]
        with Pastfs(inputs.history(setting, versions)) as mount:
            lines[versions] = [seconds(setting, mount, command, *instants)
                               for command in QUERIES.values()]
    report(setting, "query-by-history.svg", ["versions in the store", *QUERIES], lines)


def by_window(setting: Setting) -> None:
    versions, lines = setting.histories[0], {}
    with Pastfs(inputs.history(setting, versions)) as mount:
        for power in range(len(str(versions))):
            saves = 10 ** power
            first = (versions - saves) // 2 + 0.5
            window = f"{inputs.instant(first)}..{inputs.instant(first + saves)}"
            lines[saves] = [seconds(setting, mount, 'pastfs query "$1" --count --index "$2"',
                                    window, method) for method in METHODS]
    report(setting, "query-by-window.svg", ["saves in the window", *METHODS], lines)


def plots(setting: Setting) -> None:
    by_history(setting)
    by_window(setting)
