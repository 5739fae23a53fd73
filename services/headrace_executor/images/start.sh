# The first process of a job's container. Any POSIX shell runs it, and it needs no other program.
# Linux sends a first process no signal that it has no handler for, so the job cannot be that one.

oom_kills() {
    for counters in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
        while read -r name count; do [ "$name" != oom_kill ] || echo "$count"; done <"$counters"
    done
} 2>/dev/null

[ $# = 0 ] && set -- /headrace/start
_headrace_kills=$(oom_kills)
( trap - INT QUIT; . "$1/job.sh" ) <"$1/stdin" &
job=$!

# To the first process, -1 is the rest of the container. To any other, it may be the whole machine.
if [ $$ = 1 ]; then others=-1; else others=$job; fi
stopped=
trap 'stopped=yes; kill -TERM "$others" 2>/dev/null' TERM INT
until wait "$job" 2>/dev/null; status=$?; ! kill -0 "$job" 2>/dev/null; do :; done

# The others are killed when this process ends, so they get that many twentieths of a second.
linger() {
    left=$1
    while [ "$left" -gt 0 ] && kill -0 "$others" && sleep 0.05; do left=$((left - 1)); done
} 2>/dev/null

if [ -n "$stopped" ]; then
    linger 1000000
else
    linger 10
    kill -TERM "$others" 2>/dev/null && linger 100
fi
# Engines miss this when it is not the first process that was killed, and so may the script.
if [ $$ = 1 ] && [ "$(oom_kills)" != "$_headrace_kills" ]; then
    echo "out of memory: Linux killed one of the job's processes" >&2
    [ "$status" != 0 ] || status=137
fi
exit "$status"
