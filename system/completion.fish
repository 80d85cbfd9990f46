# Completion of pastfs for fish. `pastfs --complete` finds the words, and fish quotes them.

function __pastfs_complete
    command pastfs --complete (commandline --current-process --cut-at-cursor | string collect) 2>/dev/null
end

complete --command pastfs --no-files --arguments '(__pastfs_complete | tail -n +2)'
complete --command pastfs --force-files --condition 'not __pastfs_complete >/dev/null'
