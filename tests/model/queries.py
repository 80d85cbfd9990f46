"""Checks `pastfs query` against the model."""

import json
import os
import shlex
from bisect import bisect_left
from fnmatch import fnmatchcase
from posixpath import basename, relpath

from checks import expect, parse, spell, spell_window
from history import ancestors, is_within
from views import read_file

INDEXES = ["auto", "mrst", "epi", "both", "scan"]
MILLISECOND = 10**6


def learn_instants(world):
    """Notes when each new step happened. All that it began and ended must share one instant."""
    steps = world.history.steps
    afters = [step.after for step in steps]
    rows = "".join(world.pastfs("query", "..now", *types) for types in ([], ["--type", "d"]))
    for text in {edge for row in rows.splitlines() for edge in row.split("\t")[:2]} - {"-"}:
        time = parse(text)
        step = steps[min(bisect_left(afters, time), len(steps) - 1)]
        assert step.before < time <= step.after, f"{text} lies outside '{step.description}'"
        assert step.time in (None, time), f"'{step.description}' has a second instant, {text}"
        step.time = time
    for version in world.history.versions:
        for step in filter(None, [version.first, version.last]):
            assert step.time, f"'{step.description}' left no trace for {version.path}"


class Query:
    """A command line under construction, with the versions that it should print."""

    def __init__(self, world, window, relation=None):
        history = world.history
        self.world, self.cwd, self.relation = world, "", relation
        self.arguments = [spell_window(window), *filter(None, [relation])]
        self.versions = {
            None: history.during,
            "--began": history.began,
            "--ended": history.ended,
            "--deleted": history.deleted,
            "--within": lambda _: [v for v in history.began(window) if v.end <= window.last + 1],
            "--throughout": lambda _: [
                v for v in history.during(window) if v.begin <= window.first and v.end > window.last
            ],
        }[relation](window)

    def narrow(self, arguments, keeps):
        self.arguments += arguments
        self.versions = list(filter(keeps, self.versions))

    def expected(self):
        versions = self.versions
        if "--type" not in self.arguments:
            versions = [version for version in versions if version.state.type != "d"]
        return sorted(versions, key=lambda version: (version.begin, version.path.encode()))

    def check(self, options, read, expected):
        arguments = ["query", *self.arguments, *options]
        got = read(self.world.pastfs(*arguments, cwd=self.cwd))
        question = f"in /{self.cwd}, pastfs {shlex.join(arguments)}"
        expect(question, dict(enumerate(got)), dict(enumerate(expected)))


# --- Filters: each narrows a query at random, guided by a version that exists.


def by_paths(query, random, sample):
    others = [version.path for version in random.choices(query.world.history.versions, k=2)]
    paths = [random.choice([sample.path, *ancestors(sample.path)]), *others[: random.randrange(3)]]
    # A path that now leads through a symbolic link is not a plain question.
    links = [path for path, entry in query.world.tree.items() if entry.state.type == "l"]
    paths = [path for path in paths if not set(ancestors(path)) & set(links)] or [""]
    query.narrow(
        [path or "." for path in paths],
        lambda version: any(is_within(version.path, path) for path in paths),
    )


def by_working_directory(query, random, _):
    directories = [path for path, entry in query.world.tree.items() if entry.state.type == "d"]
    query.cwd = random.choice(directories or [""])
    query.narrow([], lambda version: is_within(version.path, query.cwd))


def by_name(query, random, sample):
    glob = random.choice(["*.txt", "a*", "[bc].*", basename(sample.path)])
    query.narrow(["--name", glob], lambda version: fnmatchcase(basename(version.path), glob))


def by_exclusion(query, random, sample):
    glob = random.choice(["*.txt", basename(sample.path)])
    query.narrow(
        ["--exclude", glob],
        lambda version: not any(fnmatchcase(name, glob) for name in version.path.split("/")),
    )


def by_type(query, _, sample):
    query.narrow(["--type", sample.state.type], lambda v: v.state.type == sample.state.type)


def by_who(query, random, sample):
    def who(version):
        return (version.last if query.relation in ("--ended", "--deleted") else version.first).who

    pid, program = (sample.last or sample.first).who
    arguments, keeps = random.choice([
        (["--by", program], lambda version: who(version).program == program),
        (["--by-pid", str(pid)], lambda version: who(version).pid == pid),
        (["--by-user", str(os.geteuid())], lambda _: True),
        (["--by-user", "54321"], lambda _: False),
    ])
    query.narrow(arguments, keeps)


def by_completeness(query, *_):
    query.narrow(["--complete"], lambda _: True)


def by_life(query, _, sample):
    # The life of a current version depends on when the question is asked.
    if sample.last and all(version.last for version in query.versions):
        life = (sample.end - sample.begin) // MILLISECOND + 1
        query.narrow(["--min-life", f"{life}ms"], lambda v: v.end - v.begin >= life * MILLISECOND)


FILTERS = [by_name, by_exclusion, by_type, by_who, by_completeness, by_life]
RELATIONS = [None, "--began", "--ended", "--deleted", "--within", "--throughout"]


# --- Output forms


def row(version, path):
    size = "-" if version.state.type == "d" else str(len(version.state.content))
    end = spell(version.end) if version.last else "-"
    return [spell(version.begin), end, version.state.type, size, path]


def read_rows(output):
    rows = [line.split("\t") for line in output.splitlines()]
    return [[*row[:3], "-" if row[2] == "d" else row[3], row[4]] for row in rows]


def check_rows(query, index):
    expected = [row(version, version.path) for version in query.expected()]
    query.check(["--index", index], read_rows, expected)


def check_relative(query, index):
    expected = [row(v, relpath("/" + v.path, "/" + query.cwd)) for v in query.expected()]
    query.check(["--index", index, "--relative"], read_rows, expected)


def check_count(query, index):
    query.check(["--index", index, "--count"], str.split, [str(len(query.expected()))])


def check_paths(query, index):
    def read(output):
        states = [read_file(path)[0] for path in output.splitlines()]
        return [state if state.type != "d" else "d" for state in states]

    expected = [v.state if v.state.type != "d" else "d" for v in query.expected()]
    query.check(["--index", index, "--paths"], read, expected)


def check_json(query, index):
    def read(output):
        for record in map(json.loads, output.splitlines()):
            who = [by and (by["pid"], by["program"]) for by in (record["by"], record["ended_by"])]
            mtime = record["type"] != "d" and parse(record["mtime"])
            metadata = int(record["mode"], 8), record["uid"], record["gid"], mtime
            yield record["path"], record["begin"], record["ended_how"], *who, *metadata

    def expected():
        for version in query.expected():
            state, who = version.state, [version.first.who, version.last and version.last.who]
            # One version of a directory spans many mtimes.
            metadata = state.mode, state.uid, state.gid, state.type != "d" and state.mtime
            yield version.path, spell(version.begin), version.ended_how, *who, *metadata

    query.check(["--index", index, "--json"], read, expected())


FORMS = [check_rows, check_relative, check_count, check_paths, check_json]


def check_plain(world, window):
    query = Query(world, window)
    for index in INDEXES:
        check_rows(query, index)
    check_json(query, "auto")


def check_filtered(world, window, random):
    """One random question, under every index."""
    query = Query(world, window, random.choice(RELATIONS))
    sample = random.choice(query.versions or world.history.versions)
    places = random.choice([[], [by_paths], [by_working_directory]])
    for narrow in places + random.sample(FILTERS, random.randrange(3)):
        narrow(query, random, sample)
    for index in INDEXES:
        random.choice(FORMS)(query, index)
