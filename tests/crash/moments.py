"""The moments of a crash. Each runs a rig's writers, and may leave its daemon dead."""

import time

import operations
from operations import OPERATIONS

OPERATIONS_PER_ROUND = 30


def random_scripts(rig, first=()):
    def script():
        return rig.random.choices(list(OPERATIONS), OPERATIONS.values(), k=OPERATIONS_PER_ROUND)

    return [[*first, *script()], *(script() for _ in rig.writers[1:])]


def await_strike(rig, seconds):
    deadline = time.monotonic() + seconds
    while not rig.disk.struck() and time.monotonic() < deadline:
        time.sleep(0.01)


def after_a_while(rig, seed):
    def kill():
        time.sleep(rig.random.uniform(0, 0.05))
        rig.daemon.kill()

    rig.write(random_scripts(rig), seed, kill)


def at_a_call(rig, seed, calls=200, match="", first=()):
    rig.disk.arm(rig.random.randint(1, calls), match)
    rig.write(random_scripts(rig, first), seed)
    assert rig.disk.struck() or not rig.failures(), f"a writer failed unprovoked: {rig.failures()}"


def in_a_bulk_write(rig, seed):
    at_a_call(rig, seed, 7, ".unloaded", [operations.save_in_bulk])


def in_reindex(rig, seed):
    match, calls = rig.random.choice([(".unloaded", 10), ("MANIFEST", 14)])
    at_a_call(rig, seed, calls, match, [operations.reindex])


def in_a_flush(rig, seed):
    at_a_call(rig, seed, 15, "rocksdb:high", [operations.reindex])


def between_logs(rig, seed):
    """RocksDB has begun a new log, and is about to sync the old one."""
    at_a_call(rig, seed, 1, "rocksdb:high sync", [operations.provoke_a_new_log])


def in_a_compaction(rig, seed):
    at_a_call(rig, seed, 4, "rocksdb:low", [operations.reindex])
    await_strike(rig, 0.1)


def in_giving_room_back(rig, seed):
    removals = [operations.prune, operations.purge, operations.purge_everything]
    operate = rig.random.choice([*removals, operations.compact])
    at_a_call(rig, seed, 60, first=[operate])


def in_a_fold(rig, seed):
    at_a_call(rig, seed, 2, "pastfs-fold", [operations.provoke_a_fold])
    await_strike(rig, 0.7)


def in_unmounting(rig, seed):
    rig.write(random_scripts(rig), seed)
    rig.disk.arm(rig.random.randint(1, 8))
    rig.unmount()


def in_recovery(rig, seed):
    at_a_call(rig, seed)
    rig.daemon.kill()
    rig.disk.arm(rig.random.randint(1, 45))
    rig.daemon.mount()


MOMENTS = {
    after_a_while: 6,
    at_a_call: 6,
    in_a_bulk_write: 2,
    in_reindex: 2,
    in_a_flush: 2,
    in_a_compaction: 2,
    between_logs: 1,
    in_giving_room_back: 3,
    in_a_fold: 1,
    in_unmounting: 2,
    in_recovery: 2,
}
