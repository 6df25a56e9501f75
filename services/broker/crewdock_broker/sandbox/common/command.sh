# Runs $CREWDOCK_COMMAND in the folder $1, then prints a trailer with the id $2 and the exit code.
# The trailer ends the command for the broker, though a background process may keep the pipe open.
# The broker then kills the first `cat`, and the second lets that process go on writing.
unset CREWDOCK_KEEPER CREWDOCK_WRAPPER

# With builtins alone, since memory may be short. The second path is that of cgroup v1.
count_memory_kills() {
    for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
        while read -r key value; do
            [ "$key" != oom_kill ] || memory_kills=$value
        done <$file
    done
} 2>/dev/null

name_memory_limit() {
    read -r bytes </sys/fs/cgroup/memory.max || read -r bytes </sys/fs/cgroup/memory/memory.limit_in_bytes
    printf '\n[Out of memory: a process was killed at the limit of %s MiB. ' $((bytes / 1048576))
    printf 'To raise it, set resources.memory_mib for the module in the architecture.]\n'
} 2>/dev/null

{
    PATH=$HOME/.local/bin:$PATH
    shell=sh
    command -v bash >/dev/null && shell=bash
    count_memory_kills
    kills_before=$memory_kills
    { [ -d "$HOME" ] || mkdir -p "$HOME"; } && cd "$1" && toolchains &&
        $shell -c 'eval "unset CREWDOCK_COMMAND; $CREWDOCK_COMMAND"'
    exit_code=$?
    count_memory_kills
    [ "$memory_kills" = "$kills_before" ] || name_memory_limit
    printf '\036%s\037%03d' "$2" $exit_code
} 2>&1 | {
    unset CREWDOCK_COMMAND
    CREWDOCK_RELAY="[relay:$2]" cat
    exec cat >/dev/null
} 2>/dev/null
