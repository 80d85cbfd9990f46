"""Keeping history, beside snapshots, git and two backup programs."""

import functools
import os

from . import inputs
from .measure import Sample, Setting, contest, contest_table, drop_caches, run
from .mounts import Mount, Pastfs

# $1 saves of one file, each followed by the command `keep`.
SAVES = 'for ((i = 0; i < $1; i++)); do echo "$i" >tree/program/main.c; keep; done'
BORG_INIT = "borg init -e none repo"
RESTIC_INIT = "restic -q -r repo init"


def each(sample: Sample, count: int) -> Sample:
    return Sample(sample.seconds / count, sample.cpu / count, sample.peak, sample.answer)


def pastfs_saves(setting: Setting) -> Sample:
    count = setting.amount(5000)
    mount = Pastfs(setting.fresh("keeper"))
    with mount:
        mount.time('tar xf "$1"', inputs.source_tar(setting))
    with mount:
        sample = mount.time("keep() { :; };" + SAVES, count) + mount.finish()
    kept = run("pastfs query --store mnt.pastfs ..now tree/program/main.c --count", mount.home)
    assert int(kept.answer) == count + 1
    return each(sample, count)


def btrfs_saves(setting: Setting) -> Sample:
    count = setting.amount(100)
    home = setting.fresh("keeper")
    run("truncate -s 2G disk; mkfs.btrfs -q disk >/dev/null; mkdir mnt; mount -o loop disk mnt",
        home)
    try:
        run('btrfs -q subvolume create tree; tar xf "$1"; sync -f .', home / "mnt",
            inputs.source_tar(setting))
        keep = 'keep() { btrfs -q subvolume snapshot -r tree "$i"; };'
        return each(run(keep + SAVES + "; sync -f .", home / "mnt", count), count)
    finally:
        run("umount mnt", home)


def git_saves(setting: Setting) -> Sample:
    count = setting.amount(100)
    home = setting.fresh("keeper")
    run('tar xf "$1"; git init -q; git config gc.auto 0; git add .; git commit -qm tree; sync -f .',
        home, inputs.source_tar(setting))
    keep = 'keep() { git commit -qm "$i" tree/program/main.c; };'
    return each(run(keep + SAVES + "; sync -f .", home, count), count)


def saves(setting: Setting) -> None:
    contest_table("Keeping a version", "btrfs snapshot", "git commit")
    contest(setting, "save a file in a tree of 8,000", 50,
            *[functools.partial(one, setting) for one in (pastfs_saves, btrfs_saves, git_saves)])


def pastfs_large(setting: Setting) -> Sample:
    with Pastfs(setting.fresh("keeper")) as mount:
        return mount.time('cp "$1" .', inputs.random_file(setting)) + mount.finish()


def backup_large(setting: Setting, init: str, backup: str) -> Sample:
    home = setting.fresh("keeper")
    run(f"{init}; sync -f .", home)
    return run(f'{backup} "$1"; sync -f .', home, inputs.random_file(setting))


def browse(work: str, tree: str, mount: Mount) -> Sample:
    drop_caches()
    with mount:
        return mount.time(f"cd {tree}; {work}")


def backups(setting: Setting) -> None:
    contest_table("Storing and browsing", "borg", "restic")
    run('cksum "$1"', setting.scratch, inputs.random_file(setting))
    contest(setting, "store 1 GiB of random bytes", 2, functools.partial(pastfs_large, setting),
            functools.partial(backup_large, setting, BORG_INIT, "borg create repo::one"),
            functools.partial(backup_large, setting, RESTIC_INIT, "restic -q -r repo backup"))

    tar = inputs.source_tar(setting)
    ours = Pastfs(setting.fresh("browse-pastfs"))
    with ours:
        then = ours.time('tar xf "$1"; date +@%s.%N; rm -r tree', tar).answer.strip()
    borg = Mount(setting.fresh("browse-borg"), ["borg", "mount", "-f", "repo::one", "mnt"])
    restic = Mount(setting.fresh("browse-restic"), ["restic", "-q", "-r", "repo", "mount", "mnt"])
    run(f'tar xf "$1"; {BORG_INIT}; borg create repo::one tree', borg.home, tar)
    run(f'tar xf "$1"; {RESTIC_INIT}; restic -q -r repo backup tree', restic.home, tar)
    trees = ((f".past/at/{then}", ours), (".", borg), ("snapshots/latest", restic))
    for name, work in (("`find` in a past tree, just mounted", "find tree -type f | sort | cksum"),
                       ("read every file in it", "grep -rc e tree | sort | cksum")):
        contest(setting, name, 3, *[functools.partial(browse, work, *tree) for tree in trees])


def set_environment(setting: Setting) -> None:
    os.environ.update(
        BORG_BASE_DIR=str(setting.scratch / "borg-home"),
        BORG_RELOCATED_REPO_ACCESS_IS_OK="yes",
        RESTIC_CACHE_DIR=str(setting.scratch / "restic-cache"),
        RESTIC_PASSWORD="benchmark",
        GIT_CONFIG_GLOBAL="/dev/null",
        **{f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER")
           for field, value in (("NAME", "bench"), ("EMAIL", "bench@example.invalid"))})
