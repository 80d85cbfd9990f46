"""One store, with its disk, its daemon and its writers."""

import multiprocessing
import os
import sys
import time
from pathlib import Path
from random import Random

from checks import check
from daemon import Daemon
from writer import Writer


def work(writer, daemon, seed, script, pipe):
    random = Random(seed)
    writer.failure = None
    try:
        os.chdir(daemon.mount_point)
        os.makedirs(writer.name, exist_ok=True)
        for operate in script:
            operate(writer, random, daemon)
    except OSError as error:
        writer.failure = str(error)
    os.chdir("/")
    pipe.send(writer)


class Rig:
    def __init__(self, disk_type, writers, random, tally):
        self.disk = disk_type(Path("disk").absolute())
        self.daemon = Daemon(self.disk, Path("mnt").absolute())
        self.writers = [Writer(f"w{number}") for number in range(writers)]
        self.random = random
        self.tally = tally
        self.synced = 0

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self.daemon.clear()
        if not kind:
            return self.disk.remove()
        print(f"struck: {self.disk.struck()}\n{self.daemon.log.read_text()}", file=sys.stderr)
        for writer in self.writers:
            for number, step in list(enumerate(writer.steps))[-8:]:
                print(number, step.before, step.after, step.description, file=sys.stderr)
            print(f"{writer.name} failed with: {writer.failure}", file=sys.stderr)

    def write(self, scripts, seed, meanwhile=lambda: None):
        """Writers are processes: a thread that starts a command would close the others' files."""
        context, started = multiprocessing.get_context("fork"), []
        for writer, script in zip(self.writers, scripts):
            ours, theirs = context.Pipe(False)
            arguments = writer, self.daemon, f"{seed} {writer.name}", script, theirs
            started.append((ours, context.Process(target=work, args=arguments)))
            started[-1][1].start()
            theirs.close()
        meanwhile()
        for number, (pipe, process) in enumerate(started):
            self.writers[number] = pipe.recv()
            process.join()
        self.tally["steps"] += sum(len(w.steps) - 1 - w.checked for w in self.writers)

    def failures(self):
        return [writer.failure for writer in self.writers if writer.failure]

    def check_going_on(self, may_refuse):
        """After a failure history can be read, and after a full disk saves resume."""
        try:
            self.daemon.run("query", "..now")
            if self.disk.struck() and not may_refuse:
                (self.daemon.mount_point / "resumed").write_text("yes")
        except OSError:
            if not self.daemon.met_rocksdb_assertion():
                raise

    def unmount(self):
        started = time.time_ns()
        if self.daemon.unmount():
            self.synced = started

    def recover(self, power_is_lost):
        if power_is_lost:
            self.disk.lose_power(self.daemon, self.random)
        self.daemon.kill()
        self.disk.disarm()
        assert self.daemon.mount(), "cannot mount again"
        synced = max(self.synced, *(writer.synced for writer in self.writers))
        until = synced if power_is_lost else sys.float_info.max
        self.tally["unsynced steps dropped"] += check(self.daemon, self.writers, until, self.random)
