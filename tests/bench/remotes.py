"""push beside restic backup, to one SeaweedFS on loopback."""

import functools
import itertools
import os
import pathlib
import shutil
from collections.abc import Iterator

from . import inputs
from .measure import Sample, Setting, contest, contest_table, run
from .mounts import Pastfs

TESTS = pathlib.Path(__file__).parent.parent
NUMBERS = itertools.count()

# $1 counts the rounds.
SMALL_SAVES = """find tree -name '*.h' | sort | awk 'NR % 7 == 0 && ++count <= 100' |
    while read -r file; do echo "/* round $1 */" >>"$file"; done"""


def push(mount: Pastfs, prefix: str) -> Sample:
    return mount.time('pastfs push "s3://test/$1" >/dev/null', prefix)


def new_repository(home: pathlib.Path) -> str:
    repository = f"s3:{os.environ['AWS_ENDPOINT_URL']}/test/restic{next(NUMBERS)}"
    run('restic -q -r "$1" init', home, repository)
    return repository


def backup(home: pathlib.Path, repository: str) -> Sample:
    return run('restic -q -r "$1" backup .', home, repository)


def rounds(*homes: pathlib.Path) -> Iterator[None]:
    for number in itertools.count():
        for home in homes:
            run(SMALL_SAVES, home, number)
        yield


def first_pushes(setting: Setting, work: str, fill: str, source: pathlib.Path) -> None:
    plain = setting.fresh("push-plain")
    with Pastfs(setting.fresh("push")) as mount:
        for home in plain, mount.path:
            run(f"{fill}; sync . *", home, source)
        contest(setting, work, 2, lambda: push(mount, f"pastfs{next(NUMBERS)}"),
                lambda: backup(plain, new_repository(plain)))


def later_pushes(setting: Setting) -> None:
    plain = setting.fresh("push-plain")
    with Pastfs(setting.fresh("push")) as mount:
        for home in plain, mount.path:
            run('tar xf "$1"', home, inputs.source_tar(setting))
        repository = new_repository(plain)
        push(mount, "later")
        backup(plain, repository)
        saves = rounds(plain, mount.path)
        contest(setting, "a push after 100 small saves", 2,
                lambda: next(saves) or push(mount, "later"),
                functools.partial(backup, plain, repository))


def pushes(setting: Setting) -> None:
    os.environ["PATH"] += f":{TESTS.parent}/build/seaweedfs/bin"
    contest_table("Pushing to SeaweedFS on loopback", "restic backup")
    if not shutil.which("weed"):
        print("\nSeaweedFS is not installed.")
        return
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(AWS_ACCESS_KEY_ID="benchmark", AWS_SECRET_ACCESS_KEY="benchmark")
    server = functools.partial(run, '"$1" "$2" "$PWD"', setting.fresh("seaweed"),
                               TESTS / "seaweed.sh")
    try:
        os.environ["AWS_ENDPOINT_URL"] = server("start").answer.strip()
        new_repository(setting.scratch)  # or the first contender would wait for its first volumes
        first_pushes(setting, "the first push of a source tree", 'tar xf "$1"',
                     inputs.source_tar(setting))
        later_pushes(setting)
        first_pushes(setting, "the first push of 1 GiB", 'cp "$1" .', inputs.random_file(setting))
    finally:
        server("kill")
