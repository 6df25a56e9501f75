# Runs the order that it reads, says with the id $1 that it is free, and waits for the next marks.
# It starts itself again with those, so it leads the session of one command at a time, and a kill
# by that command's marks finds the whole session. $2 is set from the second command on.
[ -z "$2" ] || printf '\036%s\037000' "$1"

list_processes() {
    set -- /proc/[0-9]*
    processes=$*
}

list_processes
before=$processes
(unset CREWDOCK_CHANNEL && IFS= read -r order && eval "$(printf %b "$order")")
list_processes
# What a command leaves running keeps the session, out of reach of the next one's `kill 0`.
[ "$processes" = "$before" ] || exit

printf '\036%s\037000' "$1"
IFS= read -r CREWDOCK_MARKS || exit
exec sh -c 'eval "$CREWDOCK_CHANNEL"' sh "$1" again
