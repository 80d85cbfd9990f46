# shellcheck shell=bash
# Completion of pastfs for bash. `pastfs --complete` finds the words, and this quotes them.

_pastfs() {
    local line=${COMP_LINE:0:COMP_POINT} typed=$2 answer words word rest special
    COMPREPLY=()
    answer=$(command pastfs --complete "$line" 2>/dev/null) || {
        compopt -o default
        return
    }
    mapfile -t words <<<"$answer"

    # Bash replaces only `typed`, which starts after an open quote or a character such as = or :.
    local before=${line%"$typed"} unfinished_escape='(^|[^\])(\\\\)*\\$'
    [[ $before != *\' && $typed =~ $unfinished_escape ]] && typed=${typed%?}

    # Bash's own quoting leaves $ and ` bare in the name of a file that no longer exists.
    for word in "${words[@]:1}"; do
        word=${word%%$'\t'*}
        rest=${word#"${words[0]}"}
        case $before in
        *\') rest=${rest//\'/"'\\''"} ;;
        *\")
            for special in \\ \$ \` \"; do
                rest=${rest//"$special"/"\\$special"}
            done
            rest=${rest//!/'"\!"'}
            ;;
        *) [[ $rest ]] && printf -v rest %q "$rest" ;;
        esac
        COMPREPLY+=("$typed$rest")
    done
    [[ ${COMPREPLY[0]-} != */ ]] || compopt -o nospace
}

complete -F _pastfs pastfs
