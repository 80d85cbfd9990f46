"""The model: history as a list of whole trees, and the versions that follow from it.

It is as plain as it can be, shares nothing with pastfs, and never touches a mount.
A path is relative to the top, which is "". A time is nanoseconds since the epoch.
"""

from dataclasses import dataclass, field
from posixpath import dirname
from typing import NamedTuple

NEVER = 2**63 - 1


class State(NamedTuple):
    type: str  # as in `find -type`
    content: bytes  # a link's is its text
    mode: int
    uid: int
    gid: int
    mtime: int
    xattrs: frozenset


class Entry(NamedTuple):
    """What a path holds in one tree. A new `identity` is a new version."""

    state: State
    links: int
    identity: tuple
    node: int


class Who(NamedTuple):
    pid: int
    program: str


@dataclass
class Step:
    """One atomic change. It happened after `before` and no later than `after`."""

    description: str
    who: Who
    before: int
    after: int
    tree: dict  # path: Entry, as the change left it
    renamed: tuple = ()  # the paths that it moved away
    time: int | None = None  # its instant, once known, if it began or ended a version


@dataclass
class Version:
    path: str
    state: State
    first: Step
    last: Step | None = None  # the step that ended it
    ended_how: str | None = None

    @property
    def begin(self):
        return self.first.time

    @property
    def end(self):
        return self.last.time if self.last else NEVER


class Window(NamedTuple):
    first: int
    last: int

    def holds(self, time):
        return self.first <= time <= self.last

    def meets(self, version):
        return version.begin <= self.last and version.end > self.first


def is_within(path, directory):
    return directory in ("", path) or path.startswith(directory + "/")


def ancestors(path):
    while path := dirname(path):
        yield path


@dataclass
class History:
    steps: list = field(default_factory=list)
    versions: list = field(default_factory=list)
    removed: list = field(default_factory=list)  # the versions that were pruned or purged
    tags: list = field(default_factory=list)  # their instants
    current: dict = field(default_factory=dict)  # path: Version

    def add(self, step):
        old, new = self.steps[-1].tree if self.steps else {}, step.tree
        for path in sorted(old.keys() | new.keys()):
            if path in old and path in new and old[path].identity == new[path].identity:
                continue
            if path in old:
                ended = self.current.pop(path)
                ended.last = step
                ended.ended_how = "replaced" if path in new else "deleted"
                if any(is_within(path, source) for source in step.renamed):
                    ended.ended_how = "renamed"
            if path in new:
                self.current[path] = Version(path, new[path].state, step)
                self.versions.append(self.current[path])
        self.steps.append(step)

    def remove(self, versions):
        gone = set(map(id, versions))
        self.versions = [version for version in self.versions if id(version) not in gone]
        self.removed += versions

    def instants(self):
        """When a version began or ended."""
        return [step.time for step in self.steps if step.time is not None]

    def tree_at(self, time):
        for step in reversed(self.steps):
            if (step.time or step.after) <= time:
                return self.without_gaps(step.tree, time)
        return {}

    def without_gaps(self, tree, time):
        gaps = {version.path for version in self.removed if version.begin <= time < version.end}
        left = {path: entry for path, entry in tree.items() if path not in gaps}
        nodes = [entry.node for entry in left.values()]
        return {path: entry._replace(links=nodes.count(entry.node)) for path, entry in left.items()}

    def during(self, window):
        return [version for version in self.versions if window.meets(version)]

    def began(self, window):
        return [version for version in self.versions if window.holds(version.begin)]

    def ended(self, window):
        return [version for version in self.versions if window.holds(version.end)]

    def deleted(self, window):
        last = {version.path: version for version in self.versions if version.begin <= window.last}
        return [version for version in self.ended(window) if last[version.path] is version]
