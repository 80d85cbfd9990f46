"""Compares log and diff, in a mount, with git on the repository that was imported into it."""
import random
import stat
import subprocess
import sys
import tempfile

from git_compare import SUBMODULE, History, run, spell


def pastfs_diff(*arguments):
    done = subprocess.run(["pastfs", "diff", *arguments], stdout=subprocess.PIPE, check=False)
    assert done.returncode == bool(done.stdout), (arguments, done.returncode)
    return done.stdout


def without_submodules(history, commit, index):
    """Loads the commit into an index, and gives its tree."""
    files = b"".join(b"%o %s\t%s\0" % (mode, blob.encode(), path)
                     for path, mode, blob in history.tree(commit) if mode != SUBMODULE)
    history.git("read-tree", "--empty", env=index)
    history.git("update-index", "-z", "--index-info", input=files, env=index)
    return history.git("write-tree", env=index).strip()


def check_diff(history, first, last, index):
    window = f"{spell(first[1])}..{spell(last[1])}"
    after = without_submodules(history, last[0], index)
    before = without_submodules(history, first[0], index)

    def git_diff(form):
        return history.git("diff", "--no-renames", "-z", form, before, after).split(b"\0")[:-1]

    fields = git_diff("--name-status")
    expected = [status + b"\t" + path for status, path in zip(fields[::2], fields[1::2])]
    assert pastfs_diff(window, "--name-status", "-0").split(b"\0")[:-1] == expected, window
    assert pastfs_diff(window, "--stat", "-0").split(b"\0")[:-1] == git_diff("--numstat"), window

    history.git("apply", "--cached", "--allow-empty", "--whitespace=nowarn", "--unidiff-zero",
                env=index, input=pastfs_diff(window, "--text"))
    assert history.git("write-tree", env=index).strip() == after, window


def check_log(history, path):
    versions = [v for v in history.versions if v.path == path and v.mode != SUBMODULE]
    states = [(stat.S_IFMT(v.mode), v.blob) for v in versions]
    distinct = [v for v, now, was in zip(versions, states, [None] + states) if now != was]
    for options, expected in (([], versions), (["--follow", "--distinct"], distinct)):
        rows = [row.split(b"\t", 4)
                for row in run("pastfs", "log", "-0", *options, "--", path).split(b"\0")[:-1]]
        assert ([(row[0].decode(), row[1].decode(), int(row[3])) for row in rows if row[4] == path]
                == [(spell(v.begin), spell(v.end), v.size) for v in expected]), path


def main(repository):
    history = History(repository, "HEAD")
    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": scratch + "/index"}
        for _ in range(12):
            first, last = sorted(chance.sample(history.commits, 2), key=lambda commit: commit[1])
            check_diff(history, first, last, index)
    for path in sorted({v.path for v in history.versions if v.mode != SUBMODULE}):
        check_log(history, path)


main(sys.argv[1])
