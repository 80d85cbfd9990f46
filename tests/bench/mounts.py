"""The FUSE file systems that are compared. Each daemon stays in the foreground, to be measured."""

import os
import pathlib
import re
import subprocess
import time

from .measure import Sample, reap, run


class Mount:
    """A file system on `home`/mnt that keeps its data in `home`. It may be mounted many times."""

    def __init__(self, home: pathlib.Path, command: list[str]) -> None:
        self.home = home
        self.path = home / "mnt"
        self.path.mkdir(exist_ok=True)
        self.command = command
        self.daemon: subprocess.Popen | None = None

    def __enter__(self) -> "Mount":
        self.daemon = subprocess.Popen(self.command, cwd=self.home, stdout=subprocess.DEVNULL,
                                       stderr=subprocess.DEVNULL)
        while not os.path.ismount(self.path):
            if self.daemon.poll() is not None:
                raise SystemExit(f"cannot mount: {self.command}")
            time.sleep(0.001)
        return self

    def __exit__(self, *_: object) -> None:
        if self.daemon:
            self.finish()

    def usage(self) -> Sample:
        """The daemon's CPU time and peak memory so far."""
        process = pathlib.Path(f"/proc/{self.daemon.pid}")
        fields = (process / "stat").read_text().rpartition(")")[2].split()
        peak = re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())
        ticks = int(fields[11]) + int(fields[12])
        return Sample(0, ticks / os.sysconf("SC_CLK_TCK"), int(peak[1]) * 1024)

    def unmount(self) -> Sample:
        return run("fusermount3 -u mnt; sync -f .", self.home)

    def finish(self) -> Sample:
        """Unmounts, with everything on disk."""
        before = self.usage()
        sample = self.unmount()
        after = reap(self.daemon)
        self.daemon = None
        return Sample(sample.seconds, max(after.cpu - before.cpu, 0), before.peak)

    def time(self, script: str, *arguments: object) -> Sample:
        """Runs a script in the mount. The CPU time and the memory are the daemon's."""
        before = self.usage()
        sample = run(script, self.path, *arguments)
        after = self.usage()
        return Sample(sample.seconds, after.cpu - before.cpu, after.peak, sample.answer)


class Pastfs(Mount):
    def __init__(self, home: pathlib.Path) -> None:
        super().__init__(home, ["pastfs", "mount", "-f", "mnt"])
        self.store = home / "mnt.pastfs"

    def unmount(self) -> Sample:
        return run("pastfs umount mnt", self.home)


def bindfs(home: pathlib.Path) -> Mount:
    (home / "data").mkdir()
    cached = "kernel_cache,attr_timeout=3600,entry_timeout=3600,negative_timeout=3600"
    return Mount(home, ["bindfs", "-f", "-o", cached, "data", "mnt"])


def overlay(home: pathlib.Path) -> Mount:
    layers = {name: home / name for name in ("lowerdir", "upperdir", "workdir")}
    for path in layers.values():
        path.mkdir()
    options = ",".join(f"{name}={path}" for name, path in layers.items())
    return Mount(home, ["fuse-overlayfs", "-f", "-o", f"{options},noacl", "mnt"])
