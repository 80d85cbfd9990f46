"""Random removals of history. Each changes the mount and the model alike.

What must go and what may go are worked out here. Where the two differ, as for directories and for
earlier names, the mount says which went, and every later check holds it to that.
"""

import time
from fnmatch import fnmatchcase
from itertools import pairwise
from subprocess import run

from checks import parse, spell, spell_window
from history import NEVER, Window, ancestors, is_within


def any_instant(world, random):
    return random.choice(world.history.instants()) + random.randint(-1, 1)


def tag(world, random):
    world.history.tags.append(any_instant(world, random))
    world.pastfs("tag", f"tag{len(world.history.tags)}", spell(world.history.tags[-1]))


def untagged(history, versions):
    return [v for v in versions if not any(v.begin <= time < v.end for time in history.tags)]


def prune_by_age(world, random):
    before = min(any_instant(world, random) for _ in range(3))
    world.pastfs("prune", "--before", spell(before), "--yes")
    condemned = untagged(world.history, [v for v in world.history.versions if v.end < before])
    return condemned, condemned


def prune_by_rule(world, random):
    glob, last = random.choice(["*.txt", "a*", "[bc].*", ".d"]), random.randrange(4)
    world.pastfs("keep", glob, *(["--last", str(last)] if last else ["--nothing"]), "--yes")
    world.pastfs("prune", "--yes")
    world.pastfs("keep", glob, "--all")

    by_path = {}
    for version in world.history.versions:
        if any(fnmatchcase(name, glob) for name in version.path.split("/")):
            by_path.setdefault(version.path, []).append(version)
    old = [v for versions in by_path.values() for v in versions[: -last or None] if v.last]
    return untagged(world.history, old), untagged(world.history, old)


def purge(world, random):
    history = world.history
    sample = random.choice(history.versions).path
    path = random.choice([sample, *ancestors(sample)])
    window = random.choice([
        Window(0, time.time_ns()),
        Window(*sorted(any_instant(world, random) for _ in range(2))),
    ])
    store = world.mount_point + ".pastfs"
    world.pastfs("purge", "--store", store, "--during", spell_window(window), "--yes", path)

    # Another path's version may go if, then or later, a rename led from there to a purged path.
    reach = {path: NEVER}
    for before, step in reversed(list(pairwise(history.steps))):
        sources = {entry.node: [] for entry in before.tree.values()}
        for source, entry in before.tree.items():
            if any(is_within(source, moved) for moved in step.renamed):
                sources[entry.node].append(source)
        for target, entry in step.tree.items() if step.renamed else ():
            if any(is_within(target, known) for known in reach):
                reach = dict.fromkeys(sources[entry.node], step.time) | reach
    ended = [version for version in history.during(window) if version.last]
    may = [v for v in ended if any(is_within(v.path, p) and v.end <= reach[p] for p in reach)]
    return [version for version in ended if is_within(version.path, path)], may


def remove(world, random):
    """Tags an instant now and then, and makes one removal. Returns how many versions went."""
    history = world.history
    if random.random() < 0.5:
        tag(world, random)
    removal = random.choice([prune_by_age, prune_by_rule, purge])
    must, may = ({id(version) for version in versions} for versions in removal(world, random))

    rows = world.pastfs("query", "..now", "--type", "f,d,l,p").splitlines()
    left = {(parse(row), row.split("\t")[4]) for row in rows}
    gone = [version for version in history.versions if (version.begin, version.path) not in left]
    for version in gone:
        assert id(version) in may, f"{removal.__name__} took {version.path}, {spell(version.begin)}"
    history.remove(gone)
    for version in history.versions:
        kept_wrongly = id(version) in must and version.state.type != "d"
        assert not kept_wrongly, f"{removal.__name__} left {version.path}, {spell(version.begin)}"

    check = run(["pastfs", "check", "--data", world.mount_point], capture_output=True, text=True)
    assert check.returncode == 0 and "nothing holds" not in check.stderr, check
    return len(gone)
