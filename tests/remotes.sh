# shellcheck shell=bash
# For the tests of remotes. Whatever the caller's own settings, they reach no server but their own.

unset "${!AWS_@}" XDG_CACHE_HOME
export AWS_ACCESS_KEY_ID=pastfs-test AWS_SECRET_ACCESS_KEY=not-much-of-a-secret
export AWS_ENDPOINT_URL=no-server-is-set

# remote_field NAME [DIRECTORY]: what status says of the mount's own remote, or else of the first.
remote_field() {
    pastfs status --json "${2:-$HOME/mnt}" | jq -r ".remotes | (map(select(.continuous)) + .)[0].$1"
}

# caught_up [DIRECTORY]
caught_up() {
    [[ $(remote_field seconds_behind "$@") == 0 ]]
}

# reads FILE TEXT: as `holds`, but quiet, for `eventually`.
reads() {
    [[ $(cat -- "$1" 2>/dev/null) == "$2" ]]
}

# All that history says, directories included.
all_rows() {
    rows --json
    rows --json --type d
}

# same_history MOUNT MOUNT: they have the same rows, and the same trees now and in all versions.
same_history() {
    diff -a <(cd "$1" && all_rows) <(cd "$2" && all_rows)
    same_tree "$1" "$2"
    diff -a <(describe_versions "$1") <(describe_versions "$2")
    pastfs check "$2"
}

# The directories of a view take their mtime from the mount.
describe_versions() {
    describe_tree "$1/.past/all" | grep -av ' d [0-9]* [0-9]*:'
}

# mount_clone REMOTE NAME [OPTION...]: clones to $HOME/NAME.pastfs, and mounts that on $HOME/NAME.
mount_clone() {
    pastfs clone "$1" "$HOME/$2.pastfs" "${@:3}"
    pastfs mount "$HOME/$2"
}

# noise SIZE SEED: bytes that do not compress, the same for the same seed.
noise() {
    py 'import random
sys.stdout.buffer.write(random.Random(sys.argv[2]).randbytes(int(sys.argv[1])))' "$@"
}

# logged_mount ARGUMENT...: mounts $HOME/mnt with the daemon's log in $HOME/log, and goes there.
logged_mount() {
    pastfs mount -f "$HOME/mnt" "$@" 2>>"$HOME/log" &
    disown
    eventually mountpoint -q "$HOME/mnt"
    cd "$HOME/mnt" || return
}

# store_is_below KIB: what the store takes, but for the room that it keeps against a full disk.
store_is_below() {
    local size
    size=$(du -sk "$HOME/mnt.pastfs" --exclude reserve 2>/dev/null) || return # a file went meanwhile
    ((${size%%$'\t'*} < $1))
}

# --- With the directory $HOME/remote as the remote

push() {
    pastfs push "$HOME/remote" "${1:-$HOME/mnt}" >/dev/null
}

pieces() {
    find "$HOME/remote" -mindepth 2 -type f -path "*/${1-}*" | sort
}

mount_replica() {
    pastfs mount --replica "$HOME/remote" "$HOME/replica"
}

replica_is_current() {
    [[ $(remote_field until "$HOME/replica") == $(remote_field until) ]]
}

# Changes of every kind, with `$@` run between them.
change_things() {
    make_rich_tree rich && "$@"
    mv rich/sub moved && echo more >>moved/two && "$@"
    rm rich/one && chmod 700 . moved && "$@"
    mkdir -p a/b && rename_with EXCHANGE a moved && "$@"
    rm a/two && mv a/inner/three rich/plain && "$@"
    echo first >t && mv t rich/plain && rmdir moved/b && touch -d 2020-02-02 a && "$@"
    pastfs tag marked && "$@"
}
