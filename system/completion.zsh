#compdef pastfs
# Completion of pastfs for zsh. `pastfs --complete` finds the words, and compadd quotes them.

local answer line head word result=1
local -a lines plain directories
if ! answer=$(command pastfs --complete "$words[1,CURRENT-1] $QIPREFIX$PREFIX" 2>/dev/null); then
    compset -P 1 '--*='
    _files
    return
fi
lines=("${(@f)answer}")

# What leads up to the last slash stays as it was typed, so that ~ keeps its meaning.
head=${(M)lines[1]##*/}
compset -P '*/'
for line in "${(@)lines[2,-1]}"; do
    word=${${line%%$'\t'*}#"$head"}
    word=${${word//\\/\\\\}//:/\\:}${${(M)line%%$'\t'*}/$'\t'/:}
    if [[ ${line%%$'\t'*} == */ ]]; then
        directories+=("$word")
    else
        plain+=("$word")
    fi
done
_describe pastfs plain -- directories -S '' && result=0
return result
