# The first process of a job's container in a pod. $1 is the folder that it shares with the agent.
# The agent writes a line to `orders` for the start and one for each SIGTERM, and closes it to end
# the container. So a script never outlives its agent.

trap : TERM  # the agent gets the kubelet's too, and gives the order
exec 3<"$1/orders" 4>"$1/status"
echo ready >&4
# There is one such line, so a container that is started again runs nothing.
read -r _ <&3 || exit 0

# To the first process, -1 is the rest of the container. To any other, it may be the whole machine.
if [ $$ = 1 ]; then others=-1; else others=0; fi
(
    trap '' TERM
    while read -r _ <&3; do kill -TERM "$others"; done
    kill -KILL "$others"
) 2>/dev/null 4>&- &
watcher=$!

. "$1/memory.sh"
exec 5>"$1/stderr"
(. "$1/job.sh") <"$1/stdin" >"$1/stdout" 2>&5 3<&- 4>&- 5>&-
status=$?
check_memory 2>&5
exec 5>&-
echo "$status" >&4
until wait "$watcher"; ! kill -0 "$watcher" 2>/dev/null; do :; done
exit "$status"
