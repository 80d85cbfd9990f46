#!/usr/bin/env python3
"""Makes a bare repository with an awkward history: git_generate.py DIRECTORY COMMITS SEED

It has merges, empty commits, equal and backward dates, mode changes, symbolic links, submodules,
files that become directories and back, and names that need quoting or sort around a slash.
"""
import os
import random
import subprocess
import sys

DIRECTORIES = [b"a", b"a.b", b"a-", b"src", b"with space", b"caf\xc3\xa9"]
NAMES = DIRECTORIES + [b"main.c", b".hidden", b"x.tar.gz", b"-rf", b"tab\there", b"new\nline",
                       b"back\\slash", b'"quoted"', b"\xff\xfe", b":colon", b"n" * 255]


def quote(path):
    return b'"' + b"".join(b"\\%03o" % byte for byte in path) + b'"'


def data(content):
    return b"data %d\n%s\n" % (len(content), content)


class Author:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.files = {}
        self.date = 1_500_000_000

    def path(self):
        above = self.chance.choices(DIRECTORIES, k=self.chance.choice([0, 1, 1, 2, 3]))
        return b"/".join(above + [self.chance.choice(NAMES)])

    def known_path(self):
        """That of a file or directory, now or earlier."""
        path = self.chance.choice(list(self.files) or [b"a"])
        return (self.chance.random() < 0.3 and os.path.dirname(path)) or path

    def content(self):
        size = self.chance.choices([0, 20, 3000, 300_000], [2, 20, 10, 1])[0]
        return self.chance.choice([self.chance.randbytes(size), bytes(size), b"text\n" * size])

    def change(self):
        kind = self.chance.choices(["file", "mode", "link", "submodule", "remove"],
                                   [10, 2, 2, 2, 4])[0]
        path = self.known_path() if self.chance.random() < 0.5 else self.path()
        if kind == "remove":
            return b"D %s\n" % quote(self.known_path())
        if kind == "link":
            return b"M 120000 inline %s\n" % quote(path) + data(self.path())
        if kind == "submodule":
            return b"M 160000 %040x %s\n" % (self.chance.getrandbits(160), quote(path))
        if kind == "file" or path not in self.files:
            self.files[path] = self.content()
        mode = self.chance.choice([b"644", b"755"])
        return b"M %s inline %s\n" % (mode, quote(path)) + data(self.files[path])

    def commit(self, branch, header=b""):
        self.date += self.chance.choice([0, 0, -5000, 1, 60, 4000, 90_000])
        changes = b"".join(self.change() for _ in range(self.chance.choice([0, 1, 2, 4, 8])))
        return (b"commit refs/heads/%s\ncommitter test <test@example.invalid> %d +0530\n"
                % (branch, self.date) + data(b"change") + header + changes)

    def history(self, commits):
        for number in range(commits):
            if number and self.chance.random() < 0.15:
                side = b"side%d" % number
                yield self.commit(side, b"from refs/heads/main\n")
                yield self.commit(b"main", b"merge refs/heads/%s\n" % side)
            else:
                yield self.commit(b"main")


def main(directory, commits, seed):
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", directory],
                   check=True)
    subprocess.run(["git", "-C", directory, "fast-import", "--quiet"], check=True,
                   input=b"".join(Author(int(seed)).history(int(commits))))


if __name__ == "__main__":
    main(*sys.argv[1:])
