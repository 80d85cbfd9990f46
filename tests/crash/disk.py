"""The disks that a store lies on, each of which can lose its power."""

import ctypes
import fcntl
import mmap
import os
import shutil
import struct
import subprocess


class Control(ctypes.Structure):
    """Shared with faults.c, which describes it."""

    _fields_ = [
        ("countdown", ctypes.c_int32),
        ("error", ctypes.c_int32),
        ("match", ctypes.c_char * 64),
        ("struck", ctypes.c_char * 128),
    ]


class WatchedDisk:
    """A directory, with faults.c to tell what has been synced in it."""

    def __init__(self, home):
        self.home = home
        self.store = home / "store"
        self.environment = {
            "CRASH_DISK": str(home),
            "LD_PRELOAD": os.environ["TEST_BUILD"] + "/tests/crash/faults.so",
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }
        self.store.mkdir(parents=True)
        (home / "control").write_bytes(bytes(Control()))
        with open(home / "control", "r+b") as file:
            self.control = Control.from_buffer(mmap.mmap(file.fileno(), 0))
        self.start_journal()

    def arm(self, countdown, match="", error=0):
        self.control.countdown = 0
        self.control.struck, self.control.match, self.control.error = b"", match.encode(), error
        self.control.countdown = countdown

    def disarm(self):
        self.control.countdown = 0

    def struck(self):
        return self.control.struck.decode()

    def names(self, directory):
        """Gives each name its inode's number, or 0 for a directory, and keeps the files."""
        names = {}
        for path in (self.home / directory).glob("*"):
            if path.is_socket():
                continue
            names[path.name] = number = 0 if path.is_dir() else path.stat().st_ino
            if number and not self.inode(number).exists():
                os.link(path, self.inode(number))
        return names

    def list_all(self):
        directories = [os.path.relpath(path, self.home) for path, _, _ in os.walk(self.store)]
        self.listings = {directory: self.names(directory) for directory in directories}

    def inode(self, number):
        return self.home / "inodes" / str(number)

    def start_journal(self):
        """Takes all that is there to be durable."""
        shutil.rmtree(self.home / "inodes", ignore_errors=True)
        (self.home / "inodes").mkdir()
        (self.home / "journal").write_text("")
        self.list_all()
        self.sizes = {int(path.name): path.stat().st_size for path in self.home.glob("inodes/*")}

    def read_journal(self):
        failed = set()
        for line in (self.home / "journal").read_text().splitlines():
            kind, *words = line.split()
            if words[-1:] != ["end"]:
                continue
            if kind == "names":
                pairs = (word.split("=") for word in words[1:-1])
                self.listings[words[0]] = {name: int(number) for name, number in pairs}
            elif kind == "failed":
                failed.add(words[0])
            elif words[0] not in failed:
                self.sizes[int(words[0])] = int(words[1])

    def lose_power(self, daemon, random):
        """Drops all that is unsynced or, as a kernel that had begun writing back would, some."""
        daemon.kill()
        self.read_journal()
        keeps_some = random.random() < 0.6
        if self.struck().startswith("rocksdb:high sync") and self.struck().endswith(".log"):
            self.write_back_newest_log()
            keeps_some = False
        elif random.random() < 0.3:
            self.list_all()
        for path in self.home.glob("inodes/*"):
            synced, size = self.sizes.get(int(path.name), 0), path.stat().st_size
            sizes = [synced, random.randint(min(synced, size), size), size]
            os.truncate(path, random.choice(sizes) if keeps_some else synced)
        shutil.rmtree(self.store)
        self.rebuild("store")
        self.start_journal()

    def write_back_newest_log(self):
        """A kernel may well do that before it turns to the older one."""
        self.list_all()
        status = max(self.store.glob("db/*.log")).stat()
        self.sizes[status.st_ino] = status.st_size

    def rebuild(self, directory):
        (self.home / directory).mkdir(0o700)
        for name, number in self.listings.get(directory, {}).items():
            if number:
                os.link(self.inode(number), self.home / directory / name)
            else:
                self.rebuild(f"{directory}/{name}")

    def remove(self):
        shutil.rmtree(self.home)


class LoopDisk:
    """A real ext4, which its kernel is told to stop writing to. It needs root."""

    SHUTDOWN, WITHOUT_FLUSHING = 0x8004587D, 2

    def __init__(self, home):
        self.home = home
        self.top = home / "ext4"
        self.store = self.top / "store"
        self.environment = {}
        self.top.mkdir(parents=True)
        subprocess.check_output(["mkfs.ext4", "-q", home / "image", "1G"])
        self.mount()

    def mount(self):
        subprocess.check_call(["mount", "-o", "loop", self.home / "image", self.top])

    def arm(self, countdown, match="", error=0):
        """It cannot strike at a call, so power fails when the writers' time is up."""

    def disarm(self):
        pass

    def struck(self):
        return ""

    def lose_power(self, daemon, random):
        daemon.kill()
        assert self.top.is_mount()
        top = os.open(self.top, os.O_RDONLY)
        fcntl.ioctl(top, self.SHUTDOWN, struct.pack("I", self.WITHOUT_FLUSHING))
        os.close(top)
        subprocess.check_call(["umount", self.top])
        self.mount()

    def remove(self):
        subprocess.check_call(["umount", self.top])
        shutil.rmtree(self.home)
