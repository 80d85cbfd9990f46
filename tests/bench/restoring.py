"""restore and undo: after a burst, and beside git."""

import functools
import pathlib

from .commands import commits_of
from .measure import Sample, Setting, contest, contest_table, describe, row, run, table
from .mounts import Pastfs

BURST = """python3 - "$1" "$2" <<END
import os, sys
for i in range(int(sys.argv[1])):
    path = f"d{i // 100}/f{i}"
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if sys.argv[2] == "good" or i % 3 == 0:
        with open(path, "w") as file:
            print(sys.argv[2], i, file=file)
    elif i % 3 == 1:
        os.rename(path, path + ".moved")
    else:
        os.remove(path)
END"""


def once(mount: Pastfs, command: str, *arguments: object) -> Sample:
    """The CPU time is that of the command and the daemon together."""
    before = mount.usage()
    sample = run(command, mount.path, *arguments)
    after = mount.usage()
    return Sample(sample.seconds, sample.cpu + after.cpu - before.cpu, after.peak, sample.answer)


def and_back(mount: Pastfs, command: str, *arguments: object) -> Sample:
    sample = once(mount, command, *arguments)
    run(sample.answer.partition("To take this back: ")[2], mount.path)
    return sample


def burst(setting: Setting) -> None:
    count = setting.amount(30000, 3)
    table("Undoing a burst", "Work", "Time (CPU, the daemon's memory)")
    with Pastfs(setting.fresh("burst")) as mount:
        mount.time(BURST + "\npastfs tag before", count, "good")
        mount.time(BURST + "\npastfs tag after", count, "bad")
        samples = [and_back(mount, "pastfs undo before..after") for _ in range(setting.runs)]
    row(f"{count:,} files rewritten, renamed or deleted", describe(samples))


def there_and_back(mount: Pastfs, then: str, last: str) -> Sample:
    return once(mount, 'for time; do pastfs restore . --at "$time"; done >/dev/null', then, last)


def beside_git_in(setting: Setting, repository: pathlib.Path) -> None:
    home = setting.fresh("imported")
    run('pastfs import --store mnt.pastfs --git "$1"; git clone -qs "$1" work', home, repository)
    commits = commits_of(repository)
    with Pastfs(home) as mount:
        for span in (1, 100, 2000):
            first, last = commits[max(-1 - span, -len(commits))], commits[-1]
            files = run('git diff --no-renames --name-only "$1" "$2" | wc -l', repository, first[0],
                        last[0]).answer.strip()
            contest(setting, f"{repository.name}: {files} files", 1,
                    functools.partial(there_and_back, mount, first[1], last[1]),
                    functools.partial(run, 'for commit; do git restore -SWs "$commit" .; done',
                                      home / "work", first[0], last[0]))


def beside_git_restore(setting: Setting) -> None:
    contest_table("Restoring an imported tree, there and back", "git restore")
    for repository in setting.repositories:
        beside_git_in(setting, repository)
