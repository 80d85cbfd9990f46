"""Checks the live tree and the .past directories against the model."""

import os
import stat
from posixpath import join, splitext

from checks import expect, spell, spell_window
from history import State, ancestors, is_within

TYPES = {stat.S_IFREG: "f", stat.S_IFDIR: "d", stat.S_IFLNK: "l", stat.S_IFIFO: "p"}


def read_file(path):
    """Its state, and its link count unless it is a directory."""
    status = os.lstat(path)
    type, content, xattrs = TYPES[stat.S_IFMT(status.st_mode)], b"", []
    if type == "f":
        with open(path, "rb", buffering=0) as file:
            content = file.read()
    elif type == "l":
        content = os.readlink(os.fsencode(path))
    if type in "fd":
        xattrs = [(name, os.getxattr(path, name)) for name in os.listxattr(path)]
    assert type == "d" or status.st_size == len(content), f"the size of {path}"
    metadata = stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid, status.st_mtime_ns
    return State(type, content, *metadata, frozenset(xattrs)), 1 if type == "d" else status.st_nlink


def read_tree(directory, prefix):
    """Everything under a real directory, whose path in the model is `prefix`."""
    tree = {}
    for name in os.listdir(directory):
        path = join(prefix, name)
        assert path not in tree, f"{directory} lists {name} twice"
        tree[path] = read_file(join(directory, name))
        if tree[path][0].type == "d":
            tree |= read_tree(join(directory, name), path)
    return tree


def below(directory, tree):
    return {path: tree[path] for path in tree if path != directory and is_within(path, directory)}


def check_tree(real, directory, tree):
    expected = {path: (entry.state, entry.links) for path, entry in tree.items()}
    expect(real, read_tree(real, directory), below(directory, expected))


def check_live(world):
    check_tree(world.mount_point, "", world.tree)


def check_at(world, directory, time):
    real = join(world.real(directory), ".past/at", spell(time))
    check_tree(real, directory, world.history.tree_at(time))


def version_path(version):
    stem, extension = splitext(version.path)
    return f"{stem}@{spell(version.begin).replace(':', '')}{extension}"


def check_versions(world, directory, view, versions):
    """In these views one directory stands for all the versions of its path."""
    expected = {}
    for version in versions:
        expected |= dict.fromkeys(ancestors(version.path), "directory")
        if version.state.type == "d":
            expected[version.path] = "directory"
        else:
            expected[version_path(version)] = version.state, 1
    real = join(world.real(directory), ".past", view)
    tree = read_tree(real, directory)
    got = {path: "directory" if file[0].type == "d" else file for path, file in tree.items()}
    expect(real, got, below(directory, expected))


def check_during(world, directory, window):
    check_versions(world, directory, f"during/{spell_window(window)}", world.history.during(window))


def check_changed(world, directory, window):
    check_versions(world, directory, f"changed/{spell_window(window)}", world.history.began(window))


def check_all(world, directory):
    check_versions(world, directory, "all", world.history.versions)
