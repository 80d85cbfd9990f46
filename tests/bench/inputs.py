"""The files that the benchmark works on. They are seeded, and made once in a run."""

import io
import pathlib
import random
import tarfile

from .measure import Setting, run

MAKEFILE = "program: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) -o $@ $^\n"


def source_files(count: int) -> dict[str, str]:
    """Text with the sizes, the nesting and the repetition of source code; and a small program."""
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlucmfw_", k=rng.randint(2, 12))) for _ in range(4000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    lines = [" ".join(rng.choices(words, weights, k=rng.randint(1, 10))) for _ in range(count * 2)]
    files = {"tree/program/Makefile": MAKEFILE, "tree/program/main.c": "int main(void) {}\n"}
    for number in range(max(count // 200, 1)):
        files[f"tree/program/part{number}.c"] = f"#include <stdio.h>\nint part{number};\n"
    directories = ["tree"]
    while len(files) < count:
        if rng.random() < 1 / 12:
            directories.append(f"{rng.choice(directories)}/{rng.choice(words)}{len(files)}")
        length = min(int(rng.lognormvariate(5, 1.2)), 20000)
        name = f"{directories[-1]}/{rng.choice(words)}{len(files)}.h"
        files[name] = "\n".join(rng.choices(lines, k=length))
    return files


def source_tar(setting: Setting) -> pathlib.Path:
    path = setting.scratch / "tree.tar"
    if not path.exists():
        with tarfile.open(path, "w") as tar:
            for name, text in sorted(source_files(setting.amount(8000, 20)).items()):
                member = tarfile.TarInfo(name)
                member.size, member.mtime = len(text), 1700000000
                tar.addfile(member, io.BytesIO(text.encode()))
    return path


def random_file(setting: Setting) -> pathlib.Path:
    path = setting.scratch / "random"
    if not path.exists():
        run('head -c "$1" /dev/urandom >random', setting.scratch, setting.amount(1 << 30))
    return path


def populated(setting: Setting, versions: int, file_count: int) -> pathlib.Path:
    """A directory that holds populate's store as mnt.pastfs."""
    home = setting.stores / f"history-{versions}-{file_count}"
    if not home.exists():
        home.mkdir(parents=True)
        run('populate mnt.pastfs "$1" "$2"', home, versions, file_count)
    return home


def files(setting: Setting, versions: int) -> int:
    """A long history has 100,000 files, and a short one a file for every ten versions."""
    return min(setting.amount(100000, 200), versions // 10)


def history(setting: Setting, versions: int) -> pathlib.Path:
    return populated(setting, versions, files(setting, versions))


def instant(saves: float) -> str:
    """The time at which populate had made that many saves."""
    return f"@{1700000000 + saves / 100:.3f}"
