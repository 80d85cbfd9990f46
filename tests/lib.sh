# shellcheck shell=bash
# What the tests/*.test scripts share. A script defines its cases and then calls run_tests:
#
#     . "$(dirname "$0")/lib.sh"
#
#     test_a_removed_file_stays_in_history() {
#         enter_mount
#         echo one >f
#         before=$(now)
#         rm f
#         holds ".past/at/$before/f" one
#     }
#
#     run_tests "$@"
#
# Each case runs in a subshell, in an empty directory $HOME. Any command that fails, even within a
# pipeline or $(...), fails the case; write `fails COMMAND`, since bash ignores `! COMMAND`. What a
# case leaves mounted must unmount cleanly. `tests/NAME.test WORD` runs the cases named with WORD.

[[ ${TEST_HARNESSED-} ]] || exec "$(dirname "$0")/harness" "$0" "$@"

export GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.invalid
export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.invalid
unset MAKEFLAGS MAKELEVEL MFLAGS XDG_CONFIG_HOME "${!GIT_CONFIG_KEY@}" GIT_CONFIG_COUNT
umask 022

# --- Assertions

die() {
    printf '%s\n' "$@" >&2
    return 1
}

# same ACTUAL [LINE...]: the text is those lines.
same() {
    local IFS=$'\n'
    [[ $1 == "${*:2}" ]] || die 'expected:' "${*:2}" 'but got:' "$1"
}

# matches TEXT REGEX
matches() {
    [[ $1 =~ $2 ]] || die "expected a match of $2 but got:" "$1"
}

# holds FILE [LINE...]
holds() {
    same "$(cat -- "$1")" "${@:2}"
}

# lists DIRECTORY [NAME...]
lists() {
    same "$(ls -A -- "$1")" "${@:2}"
}

# absent PATH...: looking each up gives ENOENT, and no other error.
absent() {
    local path
    for path; do
        fails_with 'No such file' stat -- "$path"
    done
}

# exits STATUS COMMAND...
exits() {
    local status=0
    "${@:2}" || status=$?
    ((status == $1)) || die "exit status $status, not $1: ${*:2}"
}

# fails COMMAND...: it fails, and not by crashing or being missing.
fails() {
    local status=0
    "$@" || status=$?
    ((status > 0 && status < 126)) || die "exit status $status, not a failure: $*"
}

# fails_with REGEX COMMAND...: it fails, and its standard error matches.
fails_with() {
    local errors
    { errors=$(fails "${@:2}" 2>&1 >&3) || die "$errors"; } 3>&1
    matches "$errors" "$1"
}

# eventually COMMAND...: it succeeds within 30 seconds.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < deadline)) || die "still failing: $*" || return
        sleep 0.02
    done
}

# skip REASON: ends the case.
skip() {
    echo "$1" >"$HOME.skipped"
    exit 0
}

# --- Tools

# py CODE [ARGUMENT...]: Python, for the system calls that no command makes.
py() {
    python3 -I -S -c "import ctypes, errno, fcntl, mmap, os, socket, sys, time
libc = ctypes.CDLL(None, use_errno=True)
$1" "${@:2}"
}

# rename_with NOREPLACE|EXCHANGE FROM TO
rename_with() {
    py 'flags = {"NOREPLACE": 1, "EXCHANGE": 2}[sys.argv[1]]
old, new = map(os.fsencode, sys.argv[2:])
if libc.renameat2(-100, old, -100, new, flags):
    sys.exit(os.strerror(ctypes.get_errno()))' "$@"
}

# vim_save FILE COMMAND: edits as vim does outside /tmp, with a backup while it writes.
vim_save() {
    vim -N -u NONE -i NONE -n -es -c 'set backupskip=' -c "$2" -c wq "$1"
}

# on_terminal COMMAND: what a shell command shows on a terminal.
on_terminal() {
    script --quiet --return --command "$1" /dev/null | tr -d '\r'
}

# with_file_limit BYTES COMMAND...: without a TMPDIR, ThreadSanitizer writes no file of its own.
with_file_limit() {
    TMPDIR=/nonexistent prlimit --fsize="$1" "${@:2}"
}

# xattr NAME PATH
xattr() {
    getfattr --absolute-names --only-values --name "$1" -- "$2"
}

# --- Users

needs_root() {
    ((EUID == 0)) || skip 'needs root'
}

# as_uid ID COMMAND...: runs it with that uid and gid. The build directory may be closed to them.
as_uid() {
    [[ -d $TMPDIR/bin ]] || install -D -t "$TMPDIR/bin" "$TEST_BUILD"/pastfs{,d}
    PATH=$TMPDIR/bin:/usr/bin:/bin setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"
}

# as_user COMMAND...: runs it without root's privileges; as uid and gid 65534 if we are root.
as_user() {
    if ((EUID != 0)); then
        "$@"
    else
        as_uid 65534 "$@"
    fi
}

# --- Mounts

# enter_mount [OPTION...]: mounts the store $HOME/mnt.pastfs on $HOME/mnt and goes there.
enter_mount() {
    pastfs mount "$HOME/mnt" "$@"
    cd "$HOME/mnt" || return
}

# daemon_pid [DIRECTORY]
daemon_pid() {
    matches "$(pastfs status --json -- "${1:-$HOME/mnt}")" '"pid": *([0-9]+)' || return
    echo "${BASH_REMATCH[1]}"
}

has_exited() {
    ! grep -qs '^State:.[^Z]' /proc/"$1"/task/*/status
}

# Leaves $HOME/mnt as a crash would.
kill_daemon() {
    local pid
    pid=$(daemon_pid) && kill -KILL "$pid" && eventually has_exited "$pid"
}

# A job that was just killed, or the far end of a <(...), may hold the mount a moment longer.
umount_once_free() {
    local said deadline=$((SECONDS + 10))
    until said=$(pastfs umount "$1" 2>&1); do
        [[ $said == *' is busy'* ]] && ((SECONDS < deadline)) || die "$said" || return
        sleep 0.02
    done
}

# unmount [DIRECTORY]: goes to $HOME, unmounts, and waits until the daemon has exited.
unmount() {
    local pid
    pid=$(daemon_pid "$@") || return
    cd "$HOME" && umount_once_free "${1:-$HOME/mnt}" && eventually has_exited "$pid"
}

# remount [OPTION...]
remount() {
    unmount
    enter_mount "$@"
}

# --- History

# The clock, as a TIME, spelled as in the rows of `pastfs query`.
now() {
    date -u +%Y-%m-%dT%H:%M:%S.%NZ
}

# rows [ARGUMENT...]: what `pastfs query` prints for all of history.
rows() {
    pastfs query ..now "$@"
}

# fields FILTER [ARGUMENT...]: the rows as JSON, through a jq filter.
fields() {
    rows --json "${@:2}" | jq -r "$1"
}

# begins PATH, ends PATH: the edges of each of its versions.
begins() {
    rows -- "$1" | cut -f1
}

ends() {
    rows -- "$1" | cut -f2
}

# has_versions COUNT PATH
has_versions() {
    (($(rows --count -- "$2") == $1))
}

# shifted TIME NANOSECONDS
shifted() {
    local time=$(($(date -d "$1" +%s%N) + $2))
    echo "@${time::-9}.${time: -9}"
}

# import_at TIME DIRECTORY: adds to the store that enter_mount mounts.
import_at() {
    pastfs import --store "$HOME/mnt.pastfs" --at "$1" "$2"
}

# history_is PATH [TEXT...]: the file has had exactly these contents, oldest first.
history_is() {
    local versions i expected=("${@:2}")
    mapfile -d '' versions < <(rows --paths -0 -- "$1")
    wait $!
    ((${#versions[@]} == $# - 1)) || die "$1 should have $(($# - 1)) versions:" "$(rows -- "$1")"
    for i in "${!versions[@]}"; do
        holds "${versions[i]}" "${expected[i]}"
    done
}

# --- Running

note_failure() {
    local i
    for ((i = 1; i < ${#FUNCNAME[@]}; i++)); do
        [[ ${BASH_SOURCE[i]} == "${BASH_SOURCE[0]}" ]] && continue
        echo "at ${BASH_SOURCE[i]}:${BASH_LINENO[i - 1]} in ${FUNCNAME[i]}"
    done >>"$HOME.failed"
    echo "failed: $BASH_COMMAND" >>"$HOME.failed"
}

run_case() (
    set -Eeuo pipefail
    shopt -s inherit_errexit
    trap note_failure ERR
    trap 'jobs -p | xargs -r kill 2>/dev/null || true' EXIT
    mkdir "$HOME"
    cd "$HOME"
    "$1"
)

unmount_all() {
    local target
    findmnt --list --noheadings --types fuse.pastfs --output TARGET | tac | while read -r target; do
        [[ $target != "$HOME"/* ]] || unmount "$target" || echo "cannot unmount $target"
    done
}

# The script's test_ functions, in the order in which it defines them.
case_names() (
    shopt -s extdebug
    for name in $(compgen -A function test_); do
        declare -F "$name"
    done | sort -k2n | cut -d' ' -f1
)

run_tests() {
    local name title number=0 result=0 status
    for name in $(case_names | grep -e "${1-}"); do
        title=${name#test_}
        title="$((++number)) - ${title//_/ }"
        export HOME=$TMPDIR/$number
        run_case "$name" >"$HOME.output" 2>&1
        status=$?
        unmount_all >>"$HOME.failed" 2>&1
        if ((status != 0)) || [[ -s $HOME.failed ]]; then
            echo "not ok $title"
            cat "$HOME.output" "$HOME.failed" | sed 's/^/#   /'
            result=1
        elif [[ -e $HOME.skipped ]]; then
            echo "ok $title # SKIP $(<"$HOME.skipped")"
        else
            echo "ok $title"
        fi
    done
    echo "1..$number"
    ((number > 0 && result == 0))
}
