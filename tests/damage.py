"""Damages the files of a store one at a time: what is then read is right, or a clear error.

    damage.py SEED ROUNDS KIND...

A KIND is a file's name up to any dash, `log`, or a family whose tables are meant. Each round takes
the next way of damaging. Then the store is read, repaired, read again and written to.
"""

import errno
import itertools
import os
import random
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

FAMILIES = ("default", "history", "updates", "epi", "mrst", "objects", "hashes")
PRECIOUS = ("default", "history", "objects", "log")
MOUNT = Path("mnt")


def pastfs(*arguments, allowed=(0,)):
    done = subprocess.run(["pastfs", *map(str, arguments)], capture_output=True, text=True,
                          errors="replace", timeout=120, check=False)
    assert done.returncode in allowed, (arguments, done.returncode, done.stdout, done.stderr)
    assert done.returncode == 0 or done.stderr, arguments
    assert not re.search("daemon (has|is) gone|connection", done.stderr), (arguments, done.stderr)
    return done


def write_files(dice, names):
    for name in names:
        path = MOUNT / f"d{name % 7}" / f"f{name}"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(dice.randbytes(dice.choice((10, 300, 3000))))


def read_rows():
    """All rows, or None if the query fails."""
    rows = pastfs("query", "..now", MOUNT, allowed=(0, 1))
    return None if rows.returncode else rows.stdout.splitlines()


def paths_of(rows):
    for row in rows:
        begin, end, _, _, path = row.split("\t")
        yield MOUNT / ".past/at" / begin / path
        if end == "-":
            yield MOUNT / path


def read(path):
    try:
        return path.read_bytes()
    except OSError as error:
        return error.errno


def make_stores(dice):
    """Makes `closed`, and `crashed`, which has synced saves in its log. Returns what each holds."""
    truths = {}
    for names in (range(150), range(0, 150, 3)):
        pastfs("mount", "closed", MOUNT)
        write_files(dice, names)
        (MOUNT / "big").write_bytes(dice.randbytes(5 << 20 if names.step == 1 else 400_000))
        pastfs("reindex", MOUNT)
        write_files(dice, names[:20])
        (MOUNT / "d1/f15").unlink()
        rows = read_rows()
        truths["closed"] = rows, {path: read(path) for path in paths_of(rows)}
        pastfs("umount", MOUNT)

    shutil.copytree("closed", "open")
    pastfs("mount", "open", MOUNT)
    write_files(dice, range(150, 250))
    pastfs("tag", "--store", "open", "synced")
    rows = read_rows()
    truths["crashed"] = rows, {path: read(path) for path in paths_of(rows)}
    while True:
        try:
            shutil.copytree("open", "crashed", ignore=shutil.ignore_patterns("control"))
            break
        except shutil.Error:  # a compaction took a file away
            shutil.rmtree("crashed")
            time.sleep(0.1)
    pastfs("umount", MOUNT)
    return truths


def family_of(table):
    """A table that was loaded in bulk does not say, but only content makes large ones."""
    data = table.read_bytes()
    named = re.findall(rb"name(%s)" % "|".join(FAMILIES).encode(), data[-4096:])
    if named:
        return named[-1].decode()
    return "objects" if len(data) > 1 << 20 else "mrst"


def kind_of(path):
    if path.suffix == ".sst":
        return family_of(path)
    return "log" if path.suffix == ".log" else path.name.split("-")[0]


def flip(path, dice, start=0):
    data = bytearray(path.read_bytes())
    offset = dice.randrange(max(start, 0), len(data))
    data[offset] ^= 1 << dice.randrange(8)
    path.write_bytes(data)
    return f"a bit flipped at {offset} of {len(data)}"


def flip_near_end(path, dice):
    return flip(path, dice, path.stat().st_size - 1200)


def cut(path, dice):
    size = dice.randrange(path.stat().st_size)
    os.truncate(path, size)
    return f"cut to {size}"


def remove(path, _):
    path.unlink()
    return "removed"


def read_damaged(rows, contents):
    """Returns whether all could be read."""
    mounting = pastfs("mount", "store", MOUNT, allowed=(0, 1))
    if mounting.returncode:
        assert re.search("check --repair|newer", mounting.stderr), mounting.stderr
        return False
    found = read_rows()
    assert found in (None, rows), "wrong rows"
    results = [read(path) for path in contents]
    for (path, content), result in zip(contents.items(), results):
        assert result in (content, errno.EIO), f"wrong data or error from {path}: {result!r:.40}"
    pastfs("umount", MOUNT, allowed=(0, 1))
    return found is not None and errno.EIO not in results


def repair(kind, rows, contents):
    """Returns how many versions and files no longer read as they did."""
    report = pastfs("check", "--data", "--repair", "--store", "store", allowed=(0, 1))
    if "newer" in report.stderr:
        return 0
    assert not report.returncode or "faults found" in report.stderr, report.stderr
    faults = [line.split("\t") for line in report.stdout.splitlines()]
    assert all(fault[1] == "content" for fault in faults if fault[0] == "remains"), report.stdout

    pastfs("mount", "store", MOUNT)
    (MOUNT / "new").write_bytes(b"new content" * 100)
    found = read_rows()
    assert found is not None
    known = set(contents.values())
    missed = 0
    for path, content in contents.items():
        result = read(path)
        missed += result != content
        if result == errno.EIO:
            assert any(f[0] == "remains" and str(path).endswith(f[4]) for f in faults), path
        elif result != content:
            assert kind in PRECIOUS and (result == errno.ENOENT or result in known), path
    if kind not in PRECIOUS:
        assert found[:-1] == rows and not missed
    assert not missed or report.returncode == 1, "a loss went unreported"
    pastfs("compact", MOUNT, allowed=(0, 1) if "remains" in report.stdout else (0,))
    (MOUNT / "new").write_bytes(b"after a compaction")
    pastfs("umount", MOUNT)
    return missed


def main():
    seed, rounds, kinds = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    truths = make_stores(random.Random(1))
    dice = random.Random(seed)
    ways = itertools.cycle((flip, flip_near_end, flip, cut, remove))
    for kind, _ in itertools.product(kinds, range(rounds)):
        source = "crashed" if kind == "log" else "closed"
        shutil.rmtree("store", ignore_errors=True)
        shutil.copytree(source, "store")
        files = [path for path in sorted(Path("store").rglob("*"))
                 if path.is_file() and path.stat().st_size and kind_of(path) == kind]
        path = dice.choice(files)
        print(f"{kind}: {path.name}: {next(ways)(path, dice)}", end="", flush=True)
        whole = read_damaged(*truths[source])
        if not whole:
            pastfs("check", "--store", "store", allowed=(1,))
        missed = repair(kind, *truths[source])
        print(f": {'harmless' if whole else 'refused'}; {missed} of {len(truths[source][1])} lost")


main()
