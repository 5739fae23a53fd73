# The first process of a job's container. Any POSIX shell runs it, and it needs no other program.
# Linux sends a first process no signal that it has no handler for, so the job cannot be that one.

[ $# = 0 ] && set -- /headrace/start
. "$1/memory.sh"
# A shell makes what it starts with & ignore SIGINT. In dash, only GNU's env can undo that.
(
    trap - INT QUIT
    if env --default-signal=INT /bin/sh -c : 2>/dev/null; then
        exec env --default-signal=INT,QUIT /bin/sh "$1/job.sh" "$1"
    fi
    . "$1/job.sh"
) <"$1/stdin" &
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
check_memory
exit "$status"
