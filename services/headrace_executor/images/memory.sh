# For a container's first process: `check_memory` fails the job if Linux has killed a part of it.

oom_kills() {
    for counters in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
        while read -r name count; do [ "$name" != oom_kill ] || echo "$count"; done <"$counters"
    done
} 2>/dev/null

_headrace_kills=$(oom_kills)

# Engines miss this when it is not the first process that was killed, and so may the script.
check_memory() {
    if [ $$ = 1 ] && [ "$(oom_kills)" != "$_headrace_kills" ]; then
        echo "out of memory: Linux killed one of the job's processes" >&2
        [ "$status" != 0 ] || status=137
    fi
}
