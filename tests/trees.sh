# shellcheck shell=bash
# For the tests that take a directory in: a tree with every kind of thing, and comparing two trees.

# make_rich_tree DIRECTORY
make_rich_tree() (
    mkdir -p "$1"/{empty,sub/inner}
    cd "$1" || return
    echo plain >plain
    : >nothing
    head -c 700000 /dev/urandom >sub/random
    echo awkward >$'-new\nline \xff'
    echo long >"$(printf 'n%.0s' {1..255})"
    echo linked >one
    ln one sub/two
    ln one sub/inner/three
    ln -s /nowhere dangling
    ln -s sub to-sub
    echo middle | dd of=sparse bs=1M seek=8 status=none
    truncate -s 20M sparse
    mkfifo fifo
    python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("socket")'
    setfattr -n user.colour -v blue plain sub .
    setfacl -m u:12345:r plain
    setfacl -d -m u:12345:rx sub
    if ((EUID == 0)); then
        mknod device c 1 3
        chown -h 12345:54321 nothing dangling empty
    fi
    chmod 4711 nothing
    chmod 750 .
    touch -h -d '2001-02-03 04:05:06.123456789' plain dangling sub .
)

# Prints all that an import must keep.
describe_tree() (
    cd "$1" || return
    find . -printf '%p %y %m %U:%G %T@ %l' \( -type d -o -printf ' %s %n' \) -printf '\n' | sort
    find . -type f -exec cksum {} + | sort
    find . -type c -exec stat -c '%n %t:%T' {} +
    find . -print0 | sort -z | xargs -0 getfattr -h -d -m '^(user|system)\.' -e hex
)

# same_tree EXPECTED ACTUAL
same_tree() {
    describe_tree "$1" >"$HOME.expected"
    describe_tree "$2" | diff -a "$HOME.expected" -
}
