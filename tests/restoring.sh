# shellcheck shell=bash
# For the tests of restore and undo.

# take_back OUTPUT: runs the command that a restore or an undo printed.
take_back() {
    matches "$1" $'To take this back: ([^\n]*)' && bash -c "${BASH_REMATCH[1]}"
}

# by PROGRAM CODE: runs Python code in one process that history knows by that name.
by() {
    py "libc.prctl(15, b'$1')
def write(path, text):
    with open(path, 'w') as file:
        file.write(text + '\n')
$2"
}

count() {
    rows --count "$@"
}

# same_files EXPECTED ACTUAL: same_tree, but for the mtimes of directories.
same_files() {
    local undated='s/^(.* d [0-7]+ [0-9:]+) [0-9.]+/\1/'
    diff -a <(describe_tree "$1" | LC_ALL=C sed -E "$undated") \
        <(describe_tree "$2" | LC_ALL=C sed -E "$undated")
}
