"""A mount and the model's live tree, side by side.

An operation changes both inside `with world.step(...)`, which records the resulting tree. Only two
things are taken from the mount, since no model could foretell them: the mtime of what an operation
says that it touched, and the exact instant of a step, which must lie between the clocks around it.
"""

import itertools
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from posixpath import basename, dirname, join

from history import Entry, History, State, Step, Who

MYSELF = Who(os.getpid(), Path("/proc/self/comm").read_text().strip())


class Node:
    """A file or directory, which may have several names."""

    numbers = itertools.count()

    def __init__(self, type, mode, content=b""):
        self.number = next(self.numbers)
        self.state = State(type, content, mode, os.geteuid(), os.getegid(), 0, frozenset())
        self.saves = 0
        self.children = {}

    def save(self, **changes):
        """Begins a version, even if it equals the last."""
        self.state = self.state._replace(**changes)
        self.saves += 1


class World:
    def __init__(self, mount_point, random):
        self.mount_point = mount_point
        self.random = random
        self.top = Node("d", 0o755)
        self.history = History()
        self.tree = {}
        self.who = MYSELF

    def real(self, path):
        return join(self.mount_point, path)

    def pastfs(self, *arguments, cwd=""):
        """Runs a command in the mount, or outside it if `cwd` is None, and returns its output."""
        directory = "/" if cwd is None else self.real(cwd)
        return subprocess.check_output(["pastfs", *arguments], cwd=directory).decode()

    def do(self, command, call):
        """Makes the step with a call or, now and then, with another program that does the same."""
        if self.random.random() < 0.85:
            return call()
        process = subprocess.Popen(command, cwd=self.mount_point)
        assert process.wait() == 0, command
        self.who = Who(process.pid, command[0])

    def node(self, path):
        return self.node(dirname(path)).children[basename(path)] if path else self.top

    def attach(self, path, node):
        self.node(dirname(path)).children[basename(path)] = node

    def detach(self, path):
        return self.node(dirname(path)).children.pop(basename(path))

    def walk(self, directory, path="", trail=()):
        """Yields each path, its node, and the numbers of the nodes that lead to it."""
        for name, node in directory.children.items():
            found = join(path, name), node, (*trail, node.number)
            yield found
            yield from self.walk(node, found[0], found[2])

    def snapshot(self):
        found = list(self.walk(self.top))
        nodes = [node for _, node, _ in found]
        return {
            path: Entry(node.state, nodes.count(node), (trail, node.saves), node.number)
            for path, node, trail in found
        }

    @contextmanager
    def step(self, description, touched=(), renamed=()):
        """`touched` are the paths, as they are after the step, whose mtime it sets."""
        self.who = MYSELF
        before = time.time_ns()
        try:
            yield
        except OSError as error:
            raise AssertionError(f"step {len(self.history.steps)}: {description}") from error
        after = time.time_ns()
        for path in touched:
            node = self.node(path)
            node.state = node.state._replace(mtime=os.lstat(self.real(path)).st_mtime_ns)
        self.tree = self.snapshot()
        self.history.add(Step(description, self.who, before, after, self.tree, renamed))
