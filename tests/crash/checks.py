"""What a store must hold after a crash, given what its writers were told."""

import bisect
import functools
import os
from datetime import datetime

from writer import bytes_of, spell

READS_MAX = 25  # of the versions that are new since the last check, for each writer


@functools.lru_cache(1 << 16)
def instant(text):
    return int(datetime.fromisoformat(text[:19] + "+00:00").timestamp()) * 10**9 + int(text[20:29])


def check_plans(daemon, random):
    """Gives every row, having seen that each plan agrees with a scan."""
    text = daemon.run("query", "..now", "--index", "scan")
    assert daemon.run("query", "..now") == text, "the planner's rows are not the scan's"
    lines = text.splitlines()
    if lines:
        first, last = sorted(line[:30] for line in random.choices(lines, k=2))
        edges = ((line, *line.split("\t")[:2]) for line in lines)
        live = [line for line, begin, end in edges if begin <= last and (end > first or end == "-")]
        for plan in "mrst", "epi", "both":
            found = daemon.run("query", f"{first}..{last}", "--index", plan).splitlines()
            assert found == live, f"{plan} differs from the scan in {set(found) ^ set(live)}"
    return [line.split("\t") for line in lines]


def found_versions(writer, rows):
    """For each (path, first step), the step that ends it, its size, and when it begins."""
    befores = [step.before for step in writer.steps]

    def step_at(text):
        number = bisect.bisect(befores, instant(text)) - 1
        assert instant(text) <= writer.steps[number].after, f"{writer.name} did nothing at {text}"
        return number

    found = {}
    for begin, end, _, size, path in rows:
        if path.startswith(writer.name + "/"):
            key = path, step_at(begin)
            assert key not in found, f"one step made two versions: {key}"
            found[key] = None if end == "-" else step_at(end), int(size), instant(begin)
    return found


def difference(writer, found, last, pruned):
    """What history lacks, and what it adds, beside the writer's steps up to `last`."""

    def may_be_gone(key, end):
        return key in writer.doomed or (end and writer.steps[end].before < pruned)

    expected = {
        (key, end, sum(piece.size for piece in file.content))
        for key, (end, file) in writer.versions(last).items()
        if key not in writer.removed and (key in found or not may_be_gone(key, end))
    }
    actual = {(key, end, size) for key, (end, size, _) in found.items()}
    return expected - actual, actual - expected


def check_prefix(writer, found, durable_until, pruned):
    """History is exactly the writer's first steps, and has all that it must. Gives the last."""
    last = max([writer.durable, *(end or begin for (_, begin), (end, _, _) in found.items())])
    # A step that was pruned away leaves no row of its own.
    for later in range(last + 1, len(writer.steps)):
        if writer.steps[later].before < pruned:
            last = last if any(difference(writer, found, later, pruned)) else later

    lacks, adds = difference(writer, found, last, pruned)
    assert not lacks and not adds, f"after {last} steps history lacks {lacks} and adds {adds}"
    for lost in writer.steps[last + 1:]:
        assert lost.after > durable_until, f"'{lost.description}' was promised, and is lost"
    return last


def check_file(path, file):
    with open(path, "rb") as opened:
        data = opened.read()
    assert data == bytes_of(*file.content), f"{path} should be {file.content}, not {data[:80]}"


def check_content(writer, found, top, random):
    """The live tree, the newest versions, and a few others."""
    live = {
        os.path.relpath(f"{directory}/{name}", top)
        for directory, _, names in os.walk(top / writer.name)
        for name in names
    }
    assert live == set(writer.tree), f"the live tree differs in {live ^ set(writer.tree)}"
    identities = [file.identity for file in writer.tree.values()]
    for path, file in writer.tree.items():
        check_file(top / path, file)
        assert os.stat(top / path).st_nlink == identities.count(file.identity), f"links of {path}"

    versions = writer.versions()
    new = [key for key in found if key[1] > writer.checked]
    for key in new[-READS_MAX:] + random.sample(list(found), min(len(found), 3)):
        check_file(top / ".past/at" / spell(found[key][2]) / key[0], versions[key][1])


def check(daemon, writers, durable_until, random):
    """Checks that no step acknowledged by that time is lost. Gives how many later ones were."""
    rows = check_plans(daemon, random)
    found = [found_versions(writer, rows) for writer in writers]
    pruned = max(writer.pruned for writer in writers)
    lasts = [check_prefix(*pair, durable_until, pruned) for pair in zip(writers, found)]

    newest = max(writer.steps[last].before for writer, last in zip(writers, lasts))
    dropped = 0
    for writer, last, versions in zip(writers, lasts, found):
        for step in writer.steps[last + 1:]:
            assert step.after > newest, f"{step.description} is lost, but a later step is not"
            dropped += step.after < float("inf")
        del writer.steps[last + 1:]
        check_content(writer, versions, daemon.mount_point, random)
        writer.checked = writer.durable = last
    daemon.run("check", "--data")
    return dropped
