"""A daemon in the foreground, whose every ending is accounted for."""

import os
import signal
import subprocess
import threading
import time

# Until it execs, a child holds every writer's open files. A close meanwhile would not be the last.
FORKING = threading.Lock()


class Daemon:
    def __init__(self, disk, mount_point):
        self.disk = disk
        self.mount_point = mount_point
        self.log = disk.home / "log"
        self.process = None

    def mount(self):
        """Returns whether that worked."""
        with open(self.log, "a") as log:
            self.process = subprocess.Popen(
                ["pastfs", "mount", "-f", self.disk.store, self.mount_point],
                env=os.environ | self.disk.environment,
                stderr=log,
            )
        while self.process.poll() is None:
            try:
                if os.statvfs(self.mount_point) and os.path.ismount(self.mount_point):
                    return True
            except OSError:
                pass  # the mount of a dead daemon is still there
            time.sleep(0.002)
        self.wait()
        return False

    def run(self, *arguments, cwd=None):
        """Runs a command and gives its output. Its failure is an OSError, like a system call's."""
        with FORKING:
            command = subprocess.Popen(
                ["pastfs", *arguments], cwd=cwd or self.mount_point, text=True,
                stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            )
        output, errors = command.communicate()
        assert command.returncode in (0, 1), (arguments, command.returncode, errors)
        if command.returncode:
            raise OSError(f"pastfs {' '.join(arguments)}: {output}{errors}")
        return output

    def unmount(self):
        """Returns whether that reported success."""
        try:
            self.run("umount", str(self.mount_point), cwd="/")
        except OSError:
            return False
        return self.wait() == 0

    def wait(self):
        status = self.process.wait()
        is_expected = status in (0, 1, -signal.SIGKILL) or self.met_rocksdb_assertion()
        assert is_expected, f"the daemon ended with status {status}"
        return status

    def met_rocksdb_assertion(self):
        """RocksDB aborts if it cannot write a compaction's empty result. That counts as a kill."""
        in_compaction = self.disk.struck().startswith("rocksdb:low")
        return in_compaction and "ExtractUserKey" in self.log.read_text()

    def kill(self):
        self.process.kill()
        self.wait()

    def clear(self):
        """Leaves neither the daemon nor its mount."""
        self.process.kill()
        self.process.wait()
        subprocess.run(["fusermount3", "-quz", self.mount_point])
