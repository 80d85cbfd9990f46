# shellcheck shell=bash
# Prints all that a sample store holds. A later release must print the same for the same store.

describe_file() {
    stat -c '%A %u:%g' -- "$1"
    [[ ! -L $1 ]] || readlink -- "$1"
    [[ -L $1 || ! -f $1 ]] || sha256sum <"$1" | cut -c1-16
    getfattr --no-dereference --absolute-names --dump --match - --encoding hex -- "$1" | sed 1d
}

# describe_versions [FILTER...]
describe_versions() {
    local row path
    fields '[.begin, .end, .type, .size, .path, .mtime, .partial, .ended_how,
            (.by, .ended_by | .uid, .login_uid, .pid, .program)] | map(. // "-") | join(" ")' "$@" |
        paste - <(rows --paths "$@") | while IFS=$'\t' read -r row path; do
            echo "$row $(describe_file "$path" | xargs)"
        done
}

# Run it at the top of the mount.
describe() {
    local plan
    echo '# versions'
    describe_versions --exclude /counter
    describe_versions --type d

    echo '# the counter: all its versions, and those of one window by each plan'
    rows --paths counter | xargs -d '\n' cat | sha256sum
    for plan in scan both epi mrst; do
        pastfs query early..late --index "$plan" | sha256sum
    done

    echo '# the live tree, and a tagged one'
    find . .past/tags/early/ -printf '%p %y %m %U:%G %T@\n' | sort
    find . -printf '%p %n\n' | sort
    stat -c '%n %t,%T' devices/*

    echo '# renames, gaps, tags and rules'
    pastfs log --follow moved/inner/file
    rows --count pruned 2>&1 | grep -ci 'pruned\|gap'
    pastfs tag
    pastfs keep
}
