"""Checks restore and undo against the model, and takes each back.

They change many paths at as many instants, which no step of the model can be, so they come last.
"""

import re
import subprocess
import time
from collections import Counter

from checks import expect, spell, spell_window
from history import Window, ancestors, is_within
from views import read_tree


def undated(state):
    return state._replace(mtime=0) if state and state.type == "d" else state


def states_of(tree):
    return {path: undated(entry.state) for path, entry in tree.items()}


def live_states(world):
    return {path: undated(state) for path, (state, _) in read_tree(world.mount_point, "").items()}


def revert(world, *arguments):
    """Gives the tree afterwards, the paths that were left alone, and takes it all back."""
    start = time.time_ns()
    result = subprocess.run(["pastfs", *arguments], cwd=world.mount_point, capture_output=True,
                            encoding="utf-8")
    left = set(re.findall(r"left alone: ([^:]*):", result.stderr))
    assert result.returncode == bool(left), result
    rows = world.pastfs("query", f"{spell(start)}..", "--began").splitlines()
    repeated = [path for path, n in Counter(row.split("\t")[4] for row in rows).items() if n > 1]
    assert not repeated, f"{arguments} gave {repeated} more than one version"

    tree = read_tree(world.mount_point, "")
    if way_back := re.search("To take this back: (.*)", result.stdout):
        subprocess.run(way_back[1], shell=True, check=True, stdout=subprocess.DEVNULL)
    expect(f"taking back {arguments}", live_states(world), states_of(world.tree))
    return tree, left


def check_whole(world, instant, *arguments):
    """Everything goes back, with its hard links."""
    tree, left = revert(world, *arguments)
    assert not left, f"{arguments} left {left}"
    then = world.history.tree_at(instant)
    expect(arguments, {path: (undated(state), links) for path, (state, links) in tree.items()},
           {path: (undated(entry.state), entry.links) for path, entry in then.items()})


def check_restore(world, instant, random):
    then, now = states_of(world.history.tree_at(instant)), states_of(world.tree)
    root = random.choice([path for path in sorted(then | now) if "/" not in path] or [""])
    tree, left = revert(world, "restore", f"./{root}", "--at", spell(instant))
    assert not left, f"restoring {root} left {left}"

    expected = {path: state for path, state in now.items() if not is_within(path, root)}
    expected |= {path: state for path, state in then.items() if is_within(path, root)}
    got = {path: undated(state) for path, (state, _) in tree.items()}
    for path, (state, links) in tree.items():
        if links > 1 and state == then.get(path) and not is_within(path, root):
            expected[path] = state  # another name of a restored file
    expect(f"restoring {root} to {spell(instant)}", got, expected)


def foresee(world, matches):
    """What each path is to go back to, and the paths that something else has changed since."""
    wanted, outcome, changed, old = {}, {}, set(), {}
    for step in world.history.steps:
        for path in old.keys() | step.tree.keys() if matches(step) else ():
            before, after = old.get(path), step.tree.get(path)
            if (before and before.identity) != (after and after.identity):
                state = before and undated(before.state)
                wanted.setdefault(path, state)
                if outcome.get(path, state) != state:
                    changed.add(path)
                outcome[path] = after and undated(after.state)
        old = step.tree
    now = states_of(world.tree)
    changed |= {path for path in wanted if outcome[path] != now.get(path)}
    return wanted, {path for path in changed if wanted[path] != now.get(path)}


def check_undo(world, window, program):
    wanted, changed = foresee(world, lambda step: step.time and window.holds(step.time)
                              and program in (None, step.who.program))
    arguments = ["undo", spell_window(window), *(["--by", program] if program else [])]
    tree, left = revert(world, *arguments)
    assert changed <= left <= wanted.keys(), f"{arguments} left {left}, not {changed}"

    got = {path: undated(state) for path, (state, _) in tree.items()}
    now = states_of(world.tree)
    expected = now | {path: state for path, state in wanted.items() if path not in left}
    for path in left - changed:
        holds_more = any(other != path and is_within(other, path) for other in got)
        blocked = any(above not in got or got[above].type != "d" for above in ancestors(path))
        stranded = not wanted[path] and left - {path}
        assert holds_more or blocked or stranded, f"{arguments} had no cause to leave {path}"
    for path in [path for path in wanted if wanted[path] and path not in left]:
        expected |= {above: got.get(above) for above in ancestors(path) if not expected.get(above)}
    expect(arguments, got, {path: state for path, state in expected.items() if state})


def check(world, rounds, random):
    instants = world.history.instants()
    for _ in range(rounds):
        position = max(0, len(instants) - 1 - int(random.expovariate(1 / 30)))
        instant, later = instants[position], random.choice(instants[position:])
        check_undo(world, Window(instant, later), random.choice([None, None, "mv", "rm"]))
        check_restore(world, instant, random)
        check_whole(world, instant, "restore", ".", "--at", spell(instant))
        check_whole(world, instant, "undo", f"{spell(instant + 1)}..")
