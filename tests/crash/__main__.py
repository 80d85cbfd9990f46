"""Crashes a daemon under its writers, again and again, and checks what the next mount finds."""

import argparse
import errno
import itertools
import signal
import sys
import time
from collections import Counter
from random import Random

import operations
from disk import LoopDisk, WatchedDisk
from moments import MOMENTS, between_logs
from operations import OPERATIONS
from rig import Rig

ROUNDS_PER_STORE = len(MOMENTS)


def crash(options, tally, disk_type, power_is_lost):
    """Each store goes through several crashes, so it also ages: its files get compacted."""
    for first in range(0, options.rounds, ROUNDS_PER_STORE):
        seed = options.seed + first // ROUNDS_PER_STORE
        random = Random(seed)
        options.where = f"--seed {seed}"
        with Rig(disk_type, 2, random, tally) as rig:
            assert rig.daemon.mount()
            count = min(ROUNDS_PER_STORE, options.rounds - first)
            moments = random.choices(list(MOMENTS), MOMENTS.values(), k=count)
            if first == 0:
                moments = list(MOMENTS)[:count]
            for number, moment in enumerate(moments):
                options.where = f"--seed {seed}, round {number + 1}, {moment.__name__}"
                rig.disk.arm(0)
                moment(rig, f"{seed} {number}")
                struck = rig.disk.struck()
                tally[moment.__name__.replace("_", " ") if struck else "between calls"] += 1
                rig.recover(power_is_lost)
                tally["rounds"] += 1


def wait_out(options, tally):
    """Nobody syncs, and power fails five seconds after the last save."""
    with Rig(WatchedDisk, 1, Random(options.seed), tally) as rig:
        assert rig.daemon.mount()
        rig.write([[operations.save, operations.save_in_bulk, operations.rename] * 3], options.seed)
        assert not rig.failures()
        rig.synced = time.time_ns()
        time.sleep(5)
        rig.recover(power_is_lost=True)


def lose_a_log(options, tally):
    with Rig(WatchedDisk, 1, Random(options.seed), tally) as rig:
        assert rig.daemon.mount()
        between_logs(rig, options.seed)
        assert rig.disk.struck()
        rig.recover(power_is_lost=True)


def fail_one_call(tally, seed, script, call, error, from_the_start=False, match="", outage=0.5):
    """Returns False if the script makes fewer calls than that. `outage` is a probability."""
    with Rig(WatchedDisk, 1, Random(f"{seed} {call}"), tally) as rig:
        rig.disk.arm(call if from_the_start else 0, error=error)
        if rig.daemon.mount():
            if not from_the_start:
                rig.disk.arm(call, match, error)
            rig.write([script], seed)
            assert rig.disk.struck() or not rig.failures(), f"unprovoked: {rig.failures()}"
            tally["reported to the writer"] += len(rig.failures())
            rig.check_going_on(may_refuse=error == errno.EIO)
            rig.unmount()
        struck = rig.disk.struck()
        tally["aborts in RocksDB"] += rig.daemon.met_rocksdb_assertion()
        assert struck or rig.synced, "the daemon failed for no reason"
        rig.recover(power_is_lost=rig.random.random() < outage)
    if struck:
        tally[f"{struck.split()[1]}s"] += 1
        tally["rounds"] += 1
    return bool(struck)


def fail_each_call(options, tally):
    """Goes through each workload's calls in turn. Now and then that includes making the store."""
    for seed in itertools.count(options.seed):
        error = errno.EIO if seed % 2 else errno.ENOSPC
        rare = [operate for operate, weight in OPERATIONS.items() if 0 < weight < 0.5]
        script = [operate for operate, weight in OPERATIONS.items() if weight >= 0.5]
        script.append(rare[(seed - 1) % len(rare)])
        Random(seed).shuffle(script)
        script = [*[operations.save] * 3, *script, operations.save]
        for call in itertools.count(options.call or 1 + seed % options.stride, options.stride):
            options.where = f"--seed {seed}, call {call}"
            if tally["rounds"] == options.rounds:
                return
            if not fail_one_call(tally, seed, script, call, error, from_the_start=seed % 5 == 0):
                tally["workloads"] += 1
                break


def fail_in_bulk(options, tally):
    """Fails the manifest's second write and sync, which are to name a large file's table."""
    for call, error in zip([3, 4, 4], [errno.EIO, errno.EIO, errno.ENOSPC]):
        script = [operations.save_in_bulk]
        assert fail_one_call(tally, options.seed, script, call, error, match="MANIFEST", outage=0)


TESTS = {
    "kill": lambda *arguments: crash(*arguments, WatchedDisk, power_is_lost=False),
    "power": lambda *arguments: crash(*arguments, WatchedDisk, power_is_lost=True),
    "power-ext4": lambda *arguments: crash(*arguments, LoopDisk, power_is_lost=True),
    "power-later": wait_out,
    "power-between-logs": lose_a_log,
    "errors": fail_each_call,
    "errors-in-bulk": fail_in_bulk,
}


def main():
    parser = argparse.ArgumentParser(prog="crash", description=__doc__)
    parser.add_argument("test", choices=TESTS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=ROUNDS_PER_STORE)
    parser.add_argument("--stride", type=int, default=1, help="fail only every so many calls")
    parser.add_argument("--call", type=int, help="the first call to fail")
    options = parser.parse_args(namespace=argparse.Namespace(where=""))

    tally = Counter()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        TESTS[options.test](options, tally)
    except BaseException:
        print(f"stopped at {options.where}", file=sys.stderr)
        raise
    finally:
        print(f"{options.test}:", ", ".join(f"{n} {name}" for name, n in tally.most_common()))


main()
