"""A writer works in a directory of its own, and remembers what it did and what it was told.

A step is one change to history. It must take effect whole, at an instant between the clock readings
around it. A writer stops at its first failure, and only that step's outcome is open.
"""

import math
import time
from collections import namedtuple
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random

# Content is a tuple of pieces, whose bytes follow from their label and size.
Piece = namedtuple("Piece", "label size")
File = namedtuple("File", "identity content")

TEXT_SIZE_MAX = 1 << 16


def bytes_of(*content):
    def piece_bytes(label, size):
        line = f"{label}\n".encode()
        if size > TEXT_SIZE_MAX:
            return line + Random(label).randbytes(size - len(line))
        return (line * (size // len(line) + 1))[:size]

    return b"".join(piece_bytes(*piece) for piece in content)


def spell(time):
    return f"@{time // 10**9}.{time % 10**9:09}"


@dataclass
class Step:
    description: str
    tree: dict  # each file by its path, once the step is made
    before: int
    after: float = math.inf  # when it was acknowledged


class Writer:
    def __init__(self, name):
        self.name = name
        self.steps = [Step("nothing yet", {}, 0, 0)]
        self.checked = 0  # the steps up to this one have been checked
        self.durable = 0  # those up to this one are durable
        self.synced = 0  # so is each step, of any writer, that was acknowledged by this time
        self.pruned = 0  # a version of any writer that ended before this time may be gone
        self.failure = None
        self.numbers = 0
        self.doomed, self.removed = set(), set()  # versions that may be gone, and that must be

    @property
    def tree(self):
        return self.steps[-1].tree

    def number(self):
        """One that it has not used before."""
        self.numbers += 1
        return self.numbers

    def piece(self, size):
        return Piece(f"{self.name}, step {len(self.steps)}, piece {self.number()}", size)

    @contextmanager
    def step(self, description, changes):
        """`changes` gives paths their new files, or None."""
        tree = {path: file for path, file in (self.tree | changes).items() if file}
        step = Step(description, tree, time.time_ns())
        self.steps.append(step)
        yield step
        step.after = time.time_ns()

    @contextmanager
    def syncing(self):
        """Around what promises to make all earlier saves durable, and its own step too."""
        started = time.time_ns()
        yield
        self.synced = started
        self.durable = len(self.steps) - 1

    @contextmanager
    def removing(self, versions):
        """Around what removes these versions from history."""
        self.doomed |= versions
        yield
        self.removed |= versions

    def versions(self, last=None):
        """History up to a step: for each (path, first step), the step that ends it and the file."""
        versions, began, previous = {}, {}, {}
        for number, step in enumerate(self.steps[: None if last is None else last + 1]):
            for path, file in previous.items():
                if step.tree.get(path) != file:
                    versions[path, began[path]] = number, file
            for path, file in step.tree.items():
                if previous.get(path) != file:
                    began[path] = number
                    versions[path, number] = None, file
            previous = step.tree
        return versions
