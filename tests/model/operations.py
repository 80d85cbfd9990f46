"""Random operations. Each takes a World and changes its mount and its model alike.

Names are few, so that paths are reused, replaced and change their type all the time.
"""

import ctypes
import mmap
import os
from posixpath import dirname, join

from history import is_within
from world import Node

NAMES = ["a", "a b", "b.txt", "c.txt", ".d", "é.c"]
DEEPEST = 3  # of new directories; renames go deeper
LARGEST_TREE = 30

LIBC = ctypes.CDLL(None, use_errno=True)
RENAME_EXCHANGE = 2

OPERATIONS = {}  # function: weight


class Impossible(Exception):
    """The tree has nothing that the operation could work on."""


def operation(weight):
    def register(function):
        OPERATIONS[function] = weight
        return function

    return register


def operate(world, without):
    """Performs one operation, other than those named. It makes one step or a few."""
    allowed = [function for function in OPERATIONS if function.__name__ not in without]
    while True:
        [chosen] = world.random.choices(allowed, [OPERATIONS[function] for function in allowed])
        try:
            return (remove if len(world.tree) > LARGEST_TREE else chosen)(world)
        except Impossible:
            pass


# --- Choices


def pick(world, choices):
    if not choices:
        raise Impossible
    return world.random.choice(sorted(choices))


def paths_of(world, types):
    return [path for path, entry in world.tree.items() if entry.state.type in types]


def existing(world, types="fdlp"):
    return pick(world, paths_of(world, types))


def unused_paths(world):
    paths = (join(directory, name) for directory in ["", *paths_of(world, "d")] for name in NAMES)
    return [path for path in paths if path not in world.tree]


def unused(world):
    return pick(world, unused_paths(world))


def some_bytes(world):
    [most] = world.random.choices([20, 5000, 200000], [60, 8, 1])
    return world.random.randbytes(world.random.randint(8, most))


def overlaid(content, at, data):
    return content[:at].ljust(at, b"\0") + data + content[at + len(data):]


def put(world, path, flags, data, at=0):
    fd = os.open(world.real(path), os.O_WRONLY | flags)
    assert os.pwrite(fd, data, at) == len(data)
    os.close(fd)


# --- Saves


def open_new(world, path):
    """Until its save the file is in no tree, but its directory's mtime moves at once."""
    with world.step(f"open new {path}", [dirname(path)]):
        file = open(world.real(path), "xb", buffering=0)
    return file


@operation(8)
def create(world, path=None):
    path, data = path or unused(world), some_bytes(world)
    file = open_new(world, path)
    with world.step(f"save new {path}", [path]), file:
        file.write(data)
        world.attach(path, Node("f", 0o644, data))


@operation(2)
def create_with_metadata(world):
    path, data, mtime = unused(world), some_bytes(world), world.random.randrange(2**60)
    file = open_new(world, path)
    with world.step(f"save new {path} with metadata"), file:
        file.write(data)
        os.utime(file.fileno(), ns=(0, mtime))
        os.chmod(file.fileno(), 0o750)
        world.attach(path, Node("f", 0o750, data))
        world.node(path).save(mtime=mtime)


@operation(8)
def overwrite(world):
    path, data = existing(world, "f"), some_bytes(world)
    with world.step(f"overwrite {path}", [path]):
        put(world, path, os.O_TRUNC, data)
        world.node(path).save(content=data)


@operation(6)
def write(world):
    path, data = existing(world, "f"), some_bytes(world)
    old = world.node(path).state.content
    at = world.random.choice([len(old), len(old) + 5000, world.random.randint(0, len(old))])
    with world.step(f"write {len(data)} bytes at {at} of {path}", [path]):
        put(world, path, 0, data, at)
        world.node(path).save(content=overlaid(old, at, data))


@operation(2)
def append_and_sync(world):
    path = existing(world, "f")
    node = world.node(path)
    with open(world.real(path), "ab", buffering=0) as file:
        for _ in range(world.random.randint(1, 3)):
            data = some_bytes(world)
            with world.step(f"append and fsync {path}", [path]):
                file.write(data)
                os.fsync(file.fileno())
                node.save(content=node.state.content + data)


@operation(1)
def store_through_mapping(world):
    path = pick(world, [path for path in paths_of(world, "f") if world.tree[path].state.content])
    old = world.node(path).state.content
    data = bytes([old[0] ^ 1])
    with world.step(f"map {path}", [path]):
        with open(world.real(path), "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
            mapping[:1] = data
        world.node(path).save(content=overlaid(old, 0, data))


@operation(2)
def truncate(world):
    path = existing(world, "f")
    old = world.node(path).state.content
    size = pick(world, {0, len(old) // 2, len(old) + 3} - {len(old)})
    with world.step(f"truncate {path} to {size}", [path]):
        os.truncate(world.real(path), size)
        world.node(path).save(content=old[:size].ljust(size, b"\0"))


@operation(3)
def write_and_rename(world):
    path = existing(world, "flp")
    create(world, path + "~")
    move(world, path + "~", path)


# --- Metadata


@operation(3)
def change_mode(world):
    path, mode = existing(world, "fdp"), world.random.choice([0o700, 0o750, 0o755])
    with world.step(f"chmod {mode:o} {path}"):
        os.chmod(world.real(path), mode)
        if world.node(path).state.mode != mode:
            world.node(path).save(mode=mode)


@operation(1 if os.geteuid() == 0 else 0)
def change_owner(world):
    path = existing(world)
    uid = world.node(path).state.uid + 1
    with world.step(f"chown {path}"):
        os.lchown(world.real(path), uid, uid + 1)
        world.node(path).save(uid=uid, gid=uid + 1)


@operation(2)
def change_mtime(world):
    path, mtime = existing(world), world.random.randrange(2**60)
    with world.step(f"set the mtime of {path}"):
        os.utime(world.real(path), ns=(0, mtime), follow_symlinks=False)
        world.node(path).save(mtime=mtime)


@operation(3)
def change_xattr(world):
    path, name = existing(world, "fd"), world.random.choice(["user.a", "user.b"])
    xattrs = dict(world.node(path).state.xattrs)
    with world.step(f"change {name} of {path}"):
        if name in xattrs and world.random.random() < 0.5:
            del xattrs[name]
            os.removexattr(world.real(path), name)
        else:
            xattrs[name] = world.random.randbytes(8)
            os.setxattr(world.real(path), name, xattrs[name])
        world.node(path).save(xattrs=frozenset(xattrs.items()))


@operation(1)
def read(world):
    path = existing(world, "f")
    with world.step(f"read {path}"), open(world.real(path), "r+b") as file:
        assert file.read() == world.node(path).state.content, f"the content of {path}"


# --- Names


@operation(5)
def make_directory(world):
    path = pick(world, [path for path in unused_paths(world) if path.count("/") < DEEPEST])
    with world.step(f"mkdir {path}", [path, dirname(path)]):
        os.mkdir(world.real(path), 0o755)
        world.attach(path, Node("d", 0o755))


@operation(2)
def make_symbolic_link(world):
    path, text = unused(world), world.random.choice(["nowhere", "../b.txt"])
    with world.step(f"symlink {path}", [path, dirname(path)]):
        os.symlink(text, world.real(path))
        world.attach(path, Node("l", 0o777, text.encode()))


@operation(1)
def make_fifo(world):
    path = unused(world)
    with world.step(f"mkfifo {path}", [path, dirname(path)]):
        os.mkfifo(world.real(path), 0o644)
        world.attach(path, Node("p", 0o644))


@operation(4)
def make_hard_link(world):
    source, path = existing(world, "flp"), unused(world)
    with world.step(f"link {source} to {path}", [dirname(path)]):
        os.link(world.real(source), world.real(path), follow_symlinks=False)
        world.attach(path, world.node(source))


@operation(6)
def remove(world, path=None):
    path = path or pick(world, [path for path in world.tree if not world.node(path).children])
    with world.step(f"remove {path}", [dirname(path)]):
        delete = os.rmdir if world.detach(path).state.type == "d" else os.unlink
        world.do(["rm", "-d", path], lambda: delete(world.real(path)))


@operation(0.4)
def remove_tree(world):
    directory = existing(world, "d")
    for path in sorted((path for path in world.tree if is_within(path, directory)), reverse=True):
        remove(world, path)


def move(world, source, target):
    with world.step(f"rename {source} to {target}", [dirname(source), dirname(target)], [source]):
        paths = world.real(source), world.real(target)
        world.do(["mv", "-T", *paths], lambda: os.rename(*paths))
        world.attach(target, world.detach(source))


def apart(world, one, other):
    """Whether they are two files, and neither holds the other."""
    nested = is_within(one, other) or is_within(other, one)
    return not nested and world.node(one) is not world.node(other)


@operation(7)
def rename(world):
    source = existing(world, world.random.choice(["d", "flp"]))
    targets = [path for path in unused_paths(world) if not is_within(path, source)]
    move(world, source, pick(world, targets))


@operation(3)
def rename_over(world):
    types = world.random.choice(["d", "flp"])
    source = existing(world, types)
    targets = [path for path in paths_of(world, types) if not world.node(path).children]
    move(world, source, pick(world, [path for path in targets if apart(world, source, path)]))


@operation(3)
def exchange(world):
    one = existing(world)
    other = pick(world, [path for path in world.tree if apart(world, one, path)])
    with world.step(f"exchange {one} and {other}", [dirname(one), dirname(other)], [one, other]):
        paths = [os.fsencode(world.real(path)) for path in (one, other)]
        if LIBC.renameat2(-1, paths[0], -1, paths[1], RENAME_EXCHANGE):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        first, second = world.detach(one), world.detach(other)
        world.attach(one, second)
        world.attach(other, first)


# --- What must change nothing


@operation(0.3)
def remount(world):
    world.pastfs("umount", world.mount_point, cwd=None)
    world.pastfs("mount", world.mount_point, cwd=None)


@operation(0.1)
def reindex(world):
    world.pastfs("reindex", "--jobs", str(world.random.randint(1, 4)))
