# A sandbox's main process. For each mark that it reads, it kills the processes that carry the mark
# in their environment, with their descendants and sessions. It uses only the shell's builtins,
# and is there from the start, so it still works when the sandbox can start no more processes.

trap '' HUP INT QUIT TERM PIPE

carries_mark() {
    # `read` drops the NULs between variables.
    while read -r text || [ -n "$text" ]; do
        case $text in *"$mark"*) return 0 ;; esac
    done <"/proc/$pid/environ"
    return 1
}

belongs() {
    read -r text <"/proc/$pid/stat" || return 1
    # After the name: state, parent, group, session.
    set -- ${text##*) }
    case $found in *" $2 "* | *" $4 "*) return 0 ;; esac
    carries_mark
}

# Stopped processes cannot fork, so the search comes to an end.
stop_more() {
    before=$found
    for pid in /proc/[0-9]*; do
        pid=${pid#/proc/}
        case $found in *" $pid "*) continue ;; esac
        if belongs; then
            kill -STOP "$pid"
            found="$found$pid "
        fi
    done
    [ "$found" != "$before" ]
}

while read -r mark; do
    found=' '
    while stop_more; do :; done
    kill -KILL $found
    echo "$mark"
done 2>/dev/null

# Standard input ends if the container runtime restarts around a live container.
while sleep 3600; do :; done
