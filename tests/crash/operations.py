"""What writers do. An operation joins the table OPERATIONS with @operation(weight).

It runs at the top of the mount, touches only paths under its writer's name, and tells the writer of
each change with step(), of each promise of durability with syncing(), and of each loss of history
with removing(). Where it does not apply, it does nothing.
"""

import errno
import os
import time
from contextlib import contextmanager

from daemon import FORKING
from writer import File, bytes_of, spell

OPERATIONS = {}
BULK_SIZE = 4300 << 10  # enough to bypass RocksDB's log
FOLD_EVENTS = 8192
NEEDED_SINCE = {}  # by writer: the time up to which another may prune


def operation(weight):
    def register(function):
        OPERATIONS[function] = weight
        return function

    return register


def needs_history(function):
    """For an operation that goes back to a version that it has ended itself."""
    def guarded(writer, random, daemon):
        NEEDED_SINCE[writer] = time.time_ns()
        try:
            function(writer, random, daemon)
        finally:
            del NEEDED_SINCE[writer]

    return guarded


def subdirectory(writer):
    """The one that holds files, or else a new one."""
    for path in writer.tree:
        if path.count("/") == 2:
            return os.path.dirname(path)
    path = f"{writer.name}/d{writer.number()}"
    os.mkdir(path)
    return path


def any_path(writer, random):
    directory = subdirectory(writer) if random.random() < 0.3 else writer.name
    return f"{directory}/{random.choice('abcdef')}"


def any_file(writer, random):
    return random.choice(sorted(writer.tree)) if writer.tree else None


def rewritten(writer, path, content):
    """The changes that come of giving a path this content, under each of its names."""
    file = File(writer.tree[path].identity if path in writer.tree else writer.number(), content)
    names = [name for name, other in writer.tree.items() if other.identity == file.identity]
    return dict.fromkeys([path, *names], file)


@contextmanager
def opened(path, flags):
    file = os.open(path, flags)
    try:
        yield file
    finally:
        with FORKING:
            os.close(file)


def write(writer, path, file, pieces, kept=()):
    """After a refused write, what was accepted may be saved. After a kill it may not."""
    for done, piece in enumerate(pieces):
        data, size = memoryview(bytes_of(piece)), 0
        try:
            while size < len(data):
                size += os.write(file, data[size:])
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EIO) and size == 0:
                writer.steps[-1].tree |= rewritten(writer, path, (*kept, *pieces[:done]))
            raise


def save_pieces(writer, path, sizes):
    content = tuple(writer.piece(size) for size in sizes)
    with writer.step(f"save {path}", rewritten(writer, path, content)):
        with opened(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC) as file:
            write(writer, path, file, content)


def link_as(writer, path, new):
    with writer.step(f"link {path} {new}", {new: writer.tree[path]}):
        os.link(path, new)


def rename_to(writer, path, new):
    with writer.step(f"rename {path} {new}", {path: None, new: writer.tree[path]}):
        os.rename(path, new)


def remove_path(writer, path):
    with writer.step(f"remove {path}", {path: None}):
        os.unlink(path)


@operation(30)
def save(writer, random, daemon):
    sizes = [random.choice([40, 900, 9000]) for _ in range(random.randint(1, 3))]
    save_pieces(writer, any_path(writer, random), sizes)


@operation(0.7)
def save_in_bulk(writer, random, daemon):
    path = f"{writer.name}/bulk"
    save_pieces(writer, path, [BULK_SIZE])
    if random.random() < 0.5:
        save_pieces(writer, path, [40])


@operation(6)
def save_like_an_editor(writer, random, daemon):
    path, temporary = any_path(writer, random), f"{writer.name}/new{writer.number()}"
    save_pieces(writer, temporary, [900])
    rename_to(writer, temporary, path)


@operation(4)
def append_and_sync(writer, random, daemon):
    path = any_file(writer, random)
    if not path:
        return
    with opened(path, os.O_WRONLY | os.O_APPEND) as file:
        for _ in range(random.randint(1, 3)):
            kept, piece = writer.tree[path].content, writer.piece(100)
            changes = rewritten(writer, path, (*kept, piece))
            with writer.syncing(), writer.step(f"append to {path}", changes):
                write(writer, path, file, [piece], kept)
                os.fsync(file)


@operation(8)
def rename(writer, random, daemon):
    path, new = any_file(writer, random), any_path(writer, random)
    if path and writer.tree[path] != writer.tree.get(new):
        rename_to(writer, path, new)


@operation(3)
def rename_directory(writer, random, daemon):
    old = subdirectory(writer)
    new = f"{writer.name}/d{writer.number()}"
    moved = {path: file for path, file in writer.tree.items() if path.startswith(old + "/")}
    changes = dict.fromkeys(moved) | {new + path[len(old):]: file for path, file in moved.items()}
    if moved:
        with writer.step(f"rename {old} {new}", changes):
            os.rename(old, new)


@operation(6)
def link(writer, random, daemon):
    path, new = any_file(writer, random), any_path(writer, random)
    if path and new not in writer.tree:
        link_as(writer, path, new)


@operation(8)
def remove(writer, random, daemon):
    if path := any_file(writer, random):
        remove_path(writer, path)


@operation(2)
@needs_history
def restore(writer, random, daemon):
    path, twin = f"{writer.name}/restored", f"{writer.name}/twin"
    save_pieces(writer, path, [random.choice([40, 9000])])
    if twin not in writer.tree and random.random() < 0.5:
        link_as(writer, path, twin)
    file, then = writer.tree[path], spell(writer.steps[-1].after)
    if random.random() < 0.5:
        save_pieces(writer, path, [900])
        changes = rewritten(writer, path, file.content)
    else:
        remove_path(writer, path)
        changes = {path: file}  # so it is one file again with any other names that it had
    with writer.step(f"restore {path}", changes):
        daemon.run("restore", path, "--at", then)


@operation(2)
@needs_history
def undo(writer, random, daemon):
    path, new = any_file(writer, random), f"{writer.name}/moved{writer.number()}"
    if not path or list(writer.tree.values()).count(writer.tree[path]) > 1:
        return
    rename_to(writer, path, new)
    since = spell(writer.steps[-1].before)
    with writer.step(f"undo the rename of {path}", {new: None, path: writer.tree[new]}):
        daemon.run("undo", f"{since}..", writer.name)


@operation(1)
def sync_directory(writer, random, daemon):
    with writer.syncing(), opened(writer.name, os.O_RDONLY) as directory:
        os.fsync(directory)


@operation(0.5)
def tag(writer, random, daemon):
    with writer.syncing():
        daemon.run("tag", f"{writer.name}-tag{writer.number()}")


@operation(0.3)
def purge_everything(writer, random, daemon):
    """Cuts the entries under directories that have moved, and takes those directories' places."""
    sync_directory(writer, random, daemon)
    with writer.removing({key for key, (end, _) in writer.versions().items() if end is not None}):
        daemon.run("purge", "--yes", writer.name)


@operation(0.3)
def reindex(writer, random, daemon):
    daemon.run("reindex", "--jobs", "2")


@operation(0.3)
def compact(writer, random, daemon):
    daemon.run("compact")


@operation(0.3)
def prune(writer, random, daemon):
    sync_directory(writer, random, daemon)
    before = min([random.choice(writer.steps[-20:]).before, *NEEDED_SINCE.values()])
    writer.pruned = max(writer.pruned, before)
    daemon.run("prune", "--yes", "--before", spell(before))


@operation(0.3)
def purge(writer, random, daemon):
    path = f"{writer.name}/secret{writer.number()}"
    save_pieces(writer, path, [900])
    save_pieces(writer, path, [9000, 40])
    remove_path(writer, path)
    sync_directory(writer, random, daemon)
    with writer.removing({key for key in writer.versions() if key[0] == path}):
        daemon.run("purge", "--yes", path)


@operation(0)
def provoke_a_new_log(writer, random, daemon):
    """Fills what RocksDB holds in memory, with files too small to bypass its log."""
    for number in range(90):
        save_pieces(writer, f"{writer.name}/medium", [200 << 10])
        if number == 40 and random.random() < 0.5:
            sync_directory(writer, random, daemon)
    remove_path(writer, f"{writer.name}/medium")


@operation(0)
def provoke_a_fold(writer, random, daemon):
    """Each save of a file with many names is many endpoints."""
    names = [f"{writer.name}/many{writer.number()}" for _ in range(64)]
    save_pieces(writer, names[0], [40])
    for name in names[1:]:
        link_as(writer, names[0], name)
    for _ in range(FOLD_EVENTS // (2 * len(names))):
        save_pieces(writer, names[0], [40])
    for name in names:
        remove_path(writer, name)
