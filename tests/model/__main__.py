"""Drives random operations against a mount and a model, and checks that their histories agree."""

import argparse
import os
import sys
import time
from random import Random

import queries
import removals
import reverts
import views
from checks import spell
from history import Window
from operations import operate, reindex
from world import World


def check_instant(world, instants, position, random):
    """Asks every kind of question about one instant, and about a window with an edge near it."""
    instant = instants[position]
    other = instants[max(0, position - int(random.expovariate(1 / 8)))]
    window = Window(*sorted(edge + random.randint(-1, 1) for edge in (other, instant)))
    directories = [path for path, entry in world.tree.items() if entry.state.type == "d"]

    views.check_at(world, "", instant)
    views.check_at(world, random.choice(["", *directories]), instant - 1)
    for directory in ["", *random.sample(directories, min(1, len(directories)))]:
        views.check_during(world, directory, window)
        views.check_changed(world, directory, window)
    queries.check_plain(world, random.choice([window, Window(instant, instant)]))
    queries.check_filtered(world, window, random)


def check_history(world, first_new, samples, random):
    """Checks the whole history, then each new instant or a sample, and some earlier ones again."""
    views.check_live(world)
    queries.learn_instants(world)
    everything = Window(0, time.time_ns())
    queries.check_plain(world, everything)
    queries.check_filtered(world, everything, random)
    for directory in ["", *(path for path, entry in world.tree.items() if entry.state.type == "d")]:
        if directory == "" or random.random() < 0.3:
            views.check_all(world, directory)

    instants = world.history.instants()
    new = range(first_new, len(instants))
    chosen = random.sample(new, min(samples, len(new))) if samples else new
    for position in [*chosen, *random.sample(range(first_new), min(first_new, 5))]:
        check_instant(world, instants, position, random)
    return len(instants)


def main():
    parser = argparse.ArgumentParser(prog="model", description=__doc__)
    parser.add_argument("directory", help="a new, empty mount")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=2, help="each ends with a check")
    parser.add_argument("--steps", type=int, default=60, help="in a round")
    parser.add_argument("--samples", type=int, help="instants to check in a round, if not all")
    parser.add_argument("--removals", type=int, default=0, help="prunes and purges in a round")
    parser.add_argument("--reindex", action="store_true", help="rebuild before the last check")
    parser.add_argument("--without", nargs="+", default=[], metavar="OPERATION")
    parser.add_argument("--reverts", type=int, default=0,
                        help="rounds of restore and undo to end with")
    options = parser.parse_args()

    os.umask(0o022)
    world = World(os.path.abspath(options.directory), Random(options.seed))
    questions, checked = Random(options.seed), 0
    try:
        for round in range(1, options.rounds + 1):
            while len(world.history.steps) < round * options.steps:
                operate(world, options.without)
            if options.reindex and round == options.rounds:
                time.sleep(0.5)  # saves younger than this would stay out of the tree
                reindex(world)
            checked = check_history(world, checked, options.samples, questions)
            for _ in range(options.removals):
                if removals.remove(world, questions):
                    check_history(world, 0, options.samples, questions)
        reverts.check(world, options.reverts, questions)
    except Exception:
        for step in world.history.steps[-50:]:
            print(spell(step.time or step.after), step.description, file=sys.stderr)
        raise
    print(f"{checked} instants and {len(world.history.versions)} versions agree")
    assert world.history.removed or not options.removals, "nothing was removed"


main()
