"""The room that an imported history takes, and what reading it back then costs."""

import pathlib

from .commands import busiest_file
from .keepers import BORG_INIT, RESTIC_INIT
from .measure import Setting, duration, row, run, size, table, verdict
from .mounts import Pastfs

VERSIONS_READ = 60


def disk_used(path: pathlib.Path) -> int:
    """Less the room that a store sets aside for a full disk, which holds nothing."""
    files = [file for file in path.rglob("*") if file.is_file() and file.name != "reserve"]
    return sum(file.stat().st_size for file in files)


def git_pack(home: pathlib.Path, repository: pathlib.Path) -> int:
    """The pack of the first-parent commits alone, which is what an import keeps."""
    run("""git init -q --bare git
        git -C "$1" fast-export --first-parent --reencode=no HEAD | git -C git fast-import --quiet
        git -C git repack -adfq; git -C git gc -q""", home, repository)
    return sum(pack.stat().st_size for pack in home.glob("git/objects/pack/*.pack"))


def backup_each_commit(home: pathlib.Path, repository: pathlib.Path) -> tuple[int, int]:
    """Every distinct file goes into one backup, which spares both the cost of each snapshot."""
    run(f"""mkdir blobs borg restic
        git -C "$1" rev-list --first-parent --objects --no-object-names \\
            --filter=object:type=blob --filter-provided-objects HEAD | while read -r id; do
            git -C "$1" cat-file blob "$id" >"blobs/$id"
        done
        (cd borg; {BORG_INIT}; borg create -C zstd repo::one ../blobs)
        (cd restic; {RESTIC_INIT}; restic -q -r repo backup ../blobs)""", home, repository)
    return disk_used(home / "borg/repo"), disk_used(home / "restic/repo")


def slowest_reads(setting: Setting, home: pathlib.Path) -> tuple[str, float, float]:
    """Neighbouring versions of the busiest file, so every place in a chain of deltas is met."""
    mount = Pastfs(home)
    with mount:
        _, path = busiest_file(mount)
        versions = mount.time('pastfs query ..now --paths "$1"', path).answer.splitlines()
    start = max(len(versions) - VERSIONS_READ, 0) // 2
    ours, theirs = [], []
    for version in versions[start:start + setting.amount(VERSIONS_READ, 3)]:
        pairs = []
        for _ in range(setting.runs):
            with mount:  # anew, so that the daemon has nothing cached
                read = run('cat "$1" >version', home, version)
            blob = run("git hash-object version", home).answer.strip()
            pairs.append((read, run('git -C git cat-file blob "$1" >version', home, blob)))
        ours.append(min(read.seconds for read, _ in pairs))
        theirs.append(min(read.seconds for _, read in pairs))
    return path, max(ours), max(theirs)


def space(setting: Setting) -> None:
    reads = []
    table("Disk used by an imported history, after `pastfs compact`", "Repository", "pastfs",
          "git", "Smaller by", "Target", "borg", "restic", "Smaller by", "Target")
    for repository in setting.repositories:
        home = setting.fresh("space")
        run('pastfs import --store mnt.pastfs --git "$1"; pastfs compact --store mnt.pastfs', home,
            repository)
        ours, git = disk_used(home / "mnt.pastfs"), git_pack(home, repository)
        others = backup_each_commit(home, repository)
        row(repository.name, size(ours), size(git), *verdict(git / ours, 1 / 1.5),
            *map(size, others), *verdict(min(others) / ours, 5))
        reads.append((repository.name, *slowest_reads(setting, home)))

    table("Reading the slowest version of a much-edited file", "File", "pastfs", "`git cat-file`",
          "Faster by", "Target")
    for name, path, ours, theirs in reads:
        row(f"{name}: {path}", duration(ours), duration(theirs), *verdict(theirs / ours, 1))
