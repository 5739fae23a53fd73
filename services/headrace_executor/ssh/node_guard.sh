# Keeps one attempt on a node, apart from any SSH connection. Each verb is safe to repeat.
#
#   bash node_guard.sh VERB ATTEMPT MARK GRACE [ARGUMENTS]
#
# ATTEMPT is a folder beside this file's own. Its processes are told by MARK, their limit on file
# locks, which Linux ignores and every descendant inherits. The guard holds `lock` while it lives.

verb=$1 mark=$3 grace=$4
self=$(realpath "$0")
folder=${self%/*/*}/$2
GONE=3 UNSTOPPABLE=4

marked() {
    local file stat
    for file in $(grep -lsE "^Max file locks +$mark " /proc/[0-9]*/limits); do
        read -r stat <"${file%limits}stat" && [[ ${stat##*) } != [ZX]* ]] && echo "${file//[^0-9]/}"
    done 2>/dev/null
}

gone_within() {
    local tenths
    for ((tenths = $1; tenths > 0; tenths--)); do
        [[ $(marked) ]] || return 0
        sleep 0.1
    done
    return 1
}

# All are frozen first, or a script would go on to its next line as its child dies.
signal_all() {
    local seen now rounds
    for ((rounds = 20; rounds > 0; rounds--)); do
        now=$(marked)
        [[ $now == "$seen" ]] && break
        seen=$now
        kill -STOP $seen
    done
    kill "-$1" $seen
    kill -CONT $seen
} 2>/dev/null

end_all() {
    signal_all TERM
    gone_within $((grace * 10 + 1)) && return
    for _ in {1..10}; do
        signal_all KILL
        gone_within 5 && return
    done
    return 1
}

# The project's files, beside those that were uploaded.
unpack() {
    cd "$folder/work" || exit $GONE
    [[ ! -e ../snapshot.tar.gz ]] || { tar -xzmf ../snapshot.tar.gz && rm ../snapshot.tar.gz; }
}

installed() {
    [[ ! -e $folder/installed ]] || { echo "$mark" && cat "$folder/installed"; }
}

start() {
    for tool in flock setsid mkfifo dd grep tail; do
        command -v $tool >/dev/null || { echo "it lacks the program $tool" >&2; exit 1; }
    done
    cd "$folder" || exit $GONE
    exec 9>>lock
    [[ -e started ]] && return
    flock 9 && mkdir started 2>/dev/null || return 0
    mkfifo out.pipe err.pipe && : >out && : >err || exit
    set -m  # or the job would inherit an ignored SIGINT
    setsid bash "$self" keep "${@:2}" </dev/null &>/dev/null &
}

keep() {
    local status leftovers=0
    cat out.pipe >out 9>&- &
    cat err.pipe >err 9>&- &
    (watch_over "$5" 9>&- &)
    (ulimit -S -x "$mark" && [[ ! -e stopped ]] && cd work && source ../launch) \
        >out.pipe 2>err.pipe <stdin 9>&-
    status=$?
    [[ -e stopped ]] && status=stopped
    if ! gone_within 5; then
        leftovers=$(marked | wc -l)
        [[ $status == stopped ]] || end_all
    fi
    # A process that has shed its mark may hold the pipes for ever.
    for _ in {1..50}; do
        [[ $(jobs -r) ]] || [[ $(marked) ]] || break
        sleep 0.1
    done
    kill $(jobs -rp)
    echo "$status $leftovers" >status
}

# Ends an attempt whose executor has been silent for so many seconds.
watch_over() {
    local silent
    for ((silent = 0; silent < $1; silent++)); do
        sleep 1
        [[ -e $folder/lock ]] || return
        [[ -s beat ]] && : >beat && silent=-1
    done
    stop
    remove
}

# Sends both streams from the given offsets until the guard ends. Each line of its input is a
# sign of life, with the offsets that have arrived: the disk space up to those is given back.
follow() {
    local pause=0.02 rounds=0
    cd "$folder" && exec 3<out 4<err 5<lock || exit $GONE
    while read -r out err; do
        echo >beat
        fallocate --punch-hole --length "$out" out
        fallocate --punch-hole --length "$err" err
    done <&0 &>/dev/null &
    echo "$mark" && echo "$mark" >&2 || exit
    dd bs=1 skip="$5" count=0 status=none <&3
    dd bs=1 skip="$6" count=0 status=none <&4
    until flock --shared --wait $pause 5; do
        dd bs=64k count=256 status=none <&3 && dd bs=64k count=256 status=none <&4 >&2 || exit
        kill -0 $! 2>/dev/null || exit  # the connection is gone
        ((++rounds < 20)) || pause=0.2
    done
    cat <&3 && cat <&4 >&2
}

status() {
    echo
    cat "$folder/status" || exit $GONE
}

# All in the working folder but folders: kind, inode, size, time of change, mode and path.
stamps() {
    cd "$folder/work" || exit $GONE
    echo "$mark" && find . ! -type d -printf '%y %i %s %T@ %m %P\0'
}

# The bytes of the files that its input names, one after another. Sending is a sign of life.
send() {
    cd "$folder/work" || exit $GONE
    while kill -0 $$ && echo >../beat; do sleep 0.5; done </dev/null &>/dev/null &
    echo "$mark" && sed -z 's|^|./|' | xargs -0 cat
}

stop() {
    if cd "$folder"; then
        : >stopped
        mkdir -p started
    fi 2>/dev/null
    end_all || exit $UNSTOPPABLE
}

# Also takes what a node's restart or an upload that was cut off has left behind.
remove() {
    local each
    cd "${folder%/*}" || return
    for each in headrace-*; do
        if [[ $each == "${folder##*/}" || -z $(find "$each" -maxdepth 1 -mtime -2) ]]; then
            chmod -R u+rwX "$each"
            rm -rf "$each" || rm -rf "$each"  # a stopped attempt may just be writing its status
        fi
    done
} 2>/dev/null

"$verb" "$@"
