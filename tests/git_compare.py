#!/usr/bin/env python3
"""Compares a mount with the git repository that was imported into it.

For random commits, .past/at/TIME must be the commit's tree. For random windows,
`pastfs query` and .past/during must give the versions that follow from `git log --raw`.
"""
import argparse
import collections
import dataclasses
import hashlib
import os
import random
import stat
import subprocess
import sys
import time

SECOND = 10**9
NEVER = 2**63 - 1
SUBMODULE = 0o160000
MODES = {0o100644: 0o100644, 0o100755: 0o100755, 0o120000: 0o120777, SUBMODULE: 0o40755}
LONGEST_UNALTERED = 255 - len("@2027-01-04T101500.120034871Z")
READS_PER_WINDOW = 25


@dataclasses.dataclass
class Version:
    path: bytes
    mode: int
    blob: str
    begin: int
    end: int = NEVER
    size: int = 0


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def spell(instant, clock="%H:%M:%S"):
    if instant == NEVER:
        return "-"
    seconds, fraction = divmod(instant, SECOND)
    return time.strftime(f"%Y-%m-%dT{clock}.{fraction:09}Z", time.gmtime(seconds))


def directories_of(paths_and_modes):
    directories = set()
    for path, mode in paths_and_modes:
        path = path if mode == SUBMODULE else os.path.dirname(path)
        while path and path not in directories:
            directories.add(path)
            path = os.path.dirname(path)
    return directories


class History:
    """The commits, as (id, instant), and the versions that they make."""

    def __init__(self, repository, revision):
        self.repository = repository
        self.commits, self.versions, self.live = [], [], {}
        log = self.git("log", "--first-parent", "--diff-merges=first-parent", "--reverse", "--root",
                       "--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none",
                       "--format=%H %ct", revision, "--")
        fields = iter(log.split(b"\0")[:-1])
        for field in fields:
            words = field.decode().split()
            if words[0].startswith(":"):
                self.change(next(fields), int(words[1], 8), words[3])
            else:
                earliest = self.commits[-1][1] + 1 if self.commits else 0
                self.commits.append((words[0], max(int(words[1]) * SECOND, earliest)))

        files = [version for version in self.versions if version.mode != SUBMODULE]
        sizes = self.git("cat-file", "--buffer", "--batch-check=%(objectsize)",
                         input="".join(version.blob + "\n" for version in files).encode())
        for version, size in zip(files, sizes.split(), strict=True):
            version.size = int(size)

    def git(self, *arguments, **options):
        return run("git", "-C", self.repository, *arguments, **options)

    def change(self, path, mode, blob):
        instant = self.commits[-1][1]
        if path in self.live:
            self.live.pop(path).end = instant
        if mode:
            self.live[path] = Version(path, mode, blob, instant)
            self.versions.append(self.live[path])

    def during(self, first, last):
        return [v for v in self.versions if v.begin <= last and v.end > first]

    def tree(self, commit):
        for line in self.git("ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
            facts, path = line.split(b"\t", 1)
            mode, _, blob = facts.decode().split()
            yield path, int(mode, 8), blob


def walk(top):
    """The directories beneath `top`, and the status of everything else, by path."""
    directories, files, pending = set(), {}, [b""]
    while pending:
        above = pending.pop()
        for entry in os.scandir(os.path.join(top, above)):
            path = os.path.join(above, entry.name)
            if entry.is_dir(follow_symlinks=False):
                directories.add(path)
                pending.append(path)
            else:
                files[path] = entry.stat(follow_symlinks=False)
    return directories, files


def blob_id(path, status, like):
    if stat.S_ISLNK(status.st_mode):
        data = os.readlink(path)
    else:
        with open(path, "rb") as file:
            data = file.read()
    digest = hashlib.sha1 if len(like) == 40 else hashlib.sha256
    return digest(b"blob %d\0" % len(data) + data).hexdigest()


def agree(what, expected, found):
    expected, found = collections.Counter(expected), collections.Counter(found)
    if expected != found:
        sys.exit(f"{what} differs\n  missing: {list(expected - found)[:5]}\n"
                 f"  unexpected: {list(found - expected)[:5]}")


def check_commit(history, mount, commit, instant):
    top = os.fsencode(f"{mount}/.past/at/{spell(instant)}")
    tree = list(history.tree(commit))
    begins = {version.path: version.begin for version in history.during(instant, instant)}
    directories, files = walk(top)
    agree(f"{top}: the set of directories of {commit}",
          directories_of((path, mode) for path, mode, _ in tree), directories)
    agree(f"{top}: the set of files of {commit}",
          [(path, MODES[mode], blob, begins[path]) for path, mode, blob in tree
           if mode != SUBMODULE],
          [(path, status.st_mode, blob_id(os.path.join(top, path), status, commit),
            status.st_mtime_ns) for path, status in files.items()])
    return len(files)


def check_query(mount, window, versions):
    rows = run("pastfs", "query", window, mount, "-0").split(b"\0")[:-1]
    expected = [
        f"{spell(v.begin)}\t{spell(v.end)}\t{'l' if stat.S_ISLNK(v.mode) else 'f'}\t{v.size}\t"
        .encode() + v.path for v in sorted(versions, key=lambda v: (v.begin, v.path))]
    agree(f"query {window}", expected, rows)
    agree(f"the order of query {window}", enumerate(expected), enumerate(rows))


def name_in_view(version):
    above, name = os.path.split(version.path)
    dot = name.rfind(b".")
    stem, extension = (name[:dot], name[dot:]) if dot > 0 else (name, b"")
    return os.path.join(above, stem + b"@" + spell(version.begin, "%H%M%S").encode() + extension)


def check_view(mount, window, live, chance):
    top = os.fsencode(f"{mount}/.past/during/{window}")
    versions = [version for version in live if version.mode != SUBMODULE]
    named = {name_in_view(v): v for v in versions
             if len(os.path.basename(v.path)) <= LONGEST_UNALTERED}
    directories, files = walk(top)
    agree(f"{top}: the set of directories",
          directories_of((v.path, v.mode) for v in live), directories)

    # A name that was too long is known only by its directory.
    def key(path):
        return path if path in named else os.path.dirname(path) + b"/..."

    agree(f"{top}: the set of files",
          [(key(name_in_view(v)), MODES[v.mode], v.size, v.begin) for v in versions],
          [(key(path), s.st_mode, s.st_size, s.st_mtime_ns) for path, s in files.items()])
    for path in chance.sample(list(named), min(len(named), READS_PER_WINDOW)):
        blob = named[path].blob
        agree(f"{top}/{path}", [blob], [blob_id(os.path.join(top, path), files[path], blob)])


def random_window(history, chance):
    """Spans from no commit to all; the ends fall on commits, 1 ns beside them, or between."""
    instants = [instant for _, instant in history.commits]
    start = chance.randrange(len(instants))
    stop = min(start + int(len(instants) ** chance.random()) - 1, len(instants) - 1)
    ends = (instants[index] + chance.choice([0, 0, -1, 1, -chance.randrange(3600 * SECOND)])
            for index in (start, stop))
    return sorted(ends)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("mount")
    parser.add_argument("--revision", default="HEAD")
    parser.add_argument("--count", type=int, default=200, help="of commits, and of windows")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    history = History(options.repository, options.revision)

    commits = chance.sample(history.commits, min(options.count, len(history.commits)))
    files = sum(check_commit(history, options.mount, *commit) for commit in commits)
    rows = 0
    for _ in range(options.count):
        first, last = random_window(history, chance)
        window = f"{spell(first)}..{spell(last)}"
        live = history.during(first, last)
        versions = [version for version in live if version.mode != SUBMODULE]
        check_query(options.mount, window, versions)
        check_view(options.mount, window, live, chance)
        rows += len(versions)
    print(f"{len(commits)} commits ({files} files) and {options.count} windows ({rows} versions) "
          "agree")


if __name__ == "__main__":
    main()
