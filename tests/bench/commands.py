"""What watchers cost a save, and commands beside git's on an imported history."""

import contextlib
import functools
import pathlib
import subprocess
import time
from collections.abc import Iterator

from .measure import Sample, Setting, contest, contest_table, describe, repeat, row, run, table
from .mounts import Pastfs


def with_daemon(mount: Pastfs, command: str, *arguments: object) -> Sample:
    """Like repeat(), but the CPU time is that of the command and the daemon together."""
    first = run(f"{{ {command}; }} | cksum", mount.path, *arguments)
    times = max(1, min(200, int(0.5 / first.seconds)))
    before = mount.usage()
    loop = run(f"for ((i = 0; i < {times}; i++)); do {command}; done >/dev/null", mount.path,
               *arguments)
    cpu = loop.cpu + mount.usage().cpu - before.cpu
    return Sample(loop.seconds / times, cpu / times, 0, first.answer)


@contextlib.contextmanager
def watching(mount: Pastfs, count: int) -> Iterator[None]:
    """Each watcher has a path of its own. It has started once it has printed that path's row."""
    run('mkdir watched; cd watched; seq "$1" | xargs -r touch', mount.path, count)
    rows = mount.home / "rows"
    with rows.open("a") as output:
        watchers = [subprocess.Popen(["pastfs", "watch", "--since", "@0", f"watched/{number + 1}"],
                                     cwd=mount.path, stdout=output) for number in range(count)]
    try:
        while rows.read_text().count("\n") < count:
            if any(watcher.poll() is not None for watcher in watchers):
                raise SystemExit("a watcher has failed")
            time.sleep(0.05)
        yield
    finally:
        for watcher in watchers:
            watcher.terminate()
            watcher.wait()


def saves_beside_watchers(setting: Setting, watchers: int) -> Sample:
    count = setting.amount(20000)
    with Pastfs(setting.fresh("watched")) as mount, watching(mount, watchers):
        sample = mount.time('workload saves "$1"', count)
    return Sample(sample.seconds / count, sample.cpu / count, sample.peak)


def watchers(setting: Setting) -> None:
    table("A save while other paths are watched", "Watchers", "Time (the daemon's CPU and memory)")
    for count in (0, setting.amount(1000)):
        row(count, describe([saves_beside_watchers(setting, count) for _ in range(setting.runs)]))


def commits_of(repository: pathlib.Path) -> list[tuple[str, str]]:
    """Each first-parent commit, oldest first, with the instant that an import gives it."""
    commits, instant = [], 0
    log = run("git log --first-parent --reverse --format='%H %ct'", repository).answer
    for commit, seconds in map(str.split, log.splitlines()):
        instant = max(int(seconds) * 10**9, instant + 1)
        commits.append((commit, f"@{instant // 10**9}.{instant % 10**9:09}"))
    return commits


def busiest_file(mount: Pastfs) -> tuple[str, str]:
    """The greatest number of versions, and the path that has them."""
    busiest = mount.time("pastfs query ..now | cut -f5 | sort | uniq -c | sort -n | tail -1")
    count, path = busiest.answer.strip().split(maxsplit=1)
    return count, path


def beside_git_in(setting: Setting, mount: Pastfs, repository: pathlib.Path) -> None:
    def race(work: str, ours: str, theirs: str, *arguments: object) -> None:
        """The formats differ, so the answers are compared by the tests, and not here."""
        ours = f"{ours} >/dev/null || (($? == 1))"
        contest(setting, f"{repository.name}: {work}", 1,
                functools.partial(with_daemon, mount, ours, *arguments),
                functools.partial(repeat, f"{{ {theirs} >/dev/null; }}", repository, *arguments))

    count, path = busiest_file(mount)
    race(f"`log`, {count} versions", 'pastfs log "$1"', 'git log --first-parent -- "$1"', path)
    race("`log --follow`", 'pastfs log --follow "$1"', 'git log --first-parent --follow -- "$1"',
         path)

    commits = commits_of(repository)
    for span in (1, 100, 2000):
        first, last = commits[max(-1 - span, -len(commits))], commits[-1]
        arguments = (f"{first[1]}..{last[1]}", first[0], last[0])
        files = run('git diff --no-renames --name-only "$2" "$3" | wc -l', repository, *arguments)
        for form in ("", "--stat", "--name-status"):
            race(f"`{f'diff {form}'.strip()}`, {files.answer.strip()} files",
                 f'pastfs diff "$1" {form}', f'git diff --no-renames {form} "$2" "$3"', *arguments)


def beside_git(setting: Setting) -> None:
    contest_table("Commands on an imported history", "git")
    for repository in setting.repositories:
        home = setting.fresh("imported")
        run('pastfs import --store mnt.pastfs --git "$1"', home, repository)
        with Pastfs(home) as mount:
            beside_git_in(setting, mount, repository)
