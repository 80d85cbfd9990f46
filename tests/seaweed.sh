#!/bin/bash
# A SeaweedFS on loopback, for the tests and the benchmark. It has the bucket `test`, and takes the
# keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. All that it keeps is in DIRECTORY.
#
#   seaweed.sh start DIRECTORY [VOLUME_SERVERS]   starts what is not running; prints the endpoint
#   seaweed.sh kill DIRECTORY [PROCESS]           kills `server`, `volume1` and so on, or all
#   seaweed.sh s3 DIRECTORY PATH [CURL_OPTION...] makes a signed request
#
# With VOLUME_SERVERS, those are processes of their own, and each byte is on two of them.
set -euo pipefail

home=$2
PATH=$PATH:$(dirname "$(realpath "$0")")/../build/seaweedfs/bin
loopback=(-ip=127.0.0.1 -ip.bind=127.0.0.1)

# Ports below the range that the kernel hands out, so that they are still free after a kill.
choose_ports() {
    python3 -c '
import random, socket
held = []
for port in random.sample(range(12000, 30000), 1000):
    probe = socket.socket()
    try:
        probe.bind(("127.0.0.1", port))
        held.append(probe)
        print(port)
    except OSError:
        pass
    if len(held) == 16:
        break'
}

is_running() {
    [[ -e $home/$1.pid ]] && grep -qs '^State:.[^Z]' "/proc/$(<"$home/$1.pid")"/task/*/status
}

launch() {
    is_running "$1" && return
    mkdir -p "$home/$1"
    (cd "$home/$1" && HOME=$home exec weed -logtostderr "${@:2}") >>"$home/$1.log" 2>&1 &
    echo $! >"$home/$1.pid"
}

s3() {
    curl --silent --show-error --fail --noproxy '*' --max-time 10 --aws-sigv4 aws:amz:us-east-1:s3 \
        --header x-amz-content-sha256:UNSIGNED-PAYLOAD --config - "${@:2}" \
        "http://127.0.0.1:${ports[0]}/$1" <<<"user = $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY"
}

launch_all() {
    local i own=(-volume=true)
    ((${1-0} == 0)) || own=(-volume=false -master.defaultReplication=001)
    jq -n '{identities: [{name: "test", actions: ["Admin", "Read", "Write", "List"], credentials:
        [{accessKey: env.AWS_ACCESS_KEY_ID, secretKey: env.AWS_SECRET_ACCESS_KEY}]}]}' \
        >"$home/keys.json"
    launch server server -dir=. "${loopback[@]}" "${own[@]}" \
        -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=1024 \
        -master.port="${ports[2]}" -master.port.grpc="${ports[3]}" \
        -volume.port="${ports[4]}" -volume.port.grpc="${ports[5]}" \
        -volume.max=100 -volume.minFreeSpace=100MiB \
        -filer.port="${ports[6]}" -filer.port.grpc="${ports[7]}" -filer.localSocket=filer.socket \
        -s3 -s3.config="$home/keys.json" -s3.ip.bind=127.0.0.1 -s3.localSocket=s3.socket \
        -s3.port="${ports[0]}" -s3.port.grpc="${ports[1]}" -s3.port.iceberg=0 -s3.iam=false
    for ((i = 1; i <= ${1-0}; i++)); do
        launch "volume$i" volume -dir=. "${loopback[@]}" -max=100 -minFreeSpace=100MiB \
            -master="127.0.0.1:${ports[2]}.${ports[3]}" \
            -port="${ports[6 + 2 * i]}" -port.grpc="${ports[7 + 2 * i]}"
    done
}

start() {
    launch_all "$@"
    until { s3 test --head || s3 test --request PUT; } &>/dev/null &&
        s3 test/ready --upload-file "$home/ports" &>/dev/null; do
        if ((SECONDS > 90)) || ! is_running server; then
            tail "$home/server.log" >&2
            return 1
        fi
        sleep 0.1
    done
    echo "http://127.0.0.1:${ports[0]}"
}

kill_processes() {
    local name file pid
    for name in ${1:-server volume1 volume2 volume3}; do
        is_running "$name" || continue
        pid=$(<"$home/$name.pid")
        kill -KILL "$pid"
        while is_running "$name"; do sleep 0.02; done
        rm "$home/$name.pid"
    done
    # It makes these whatever it is told.
    is_running server || for file in "${ports[@]}"; do rm -f /tmp/seaweedfs-*-"$file".sock; done
}

mkdir -p "$home"
[[ -e $home/ports ]] || choose_ports >"$home/ports"
mapfile -t ports <"$home/ports"
case $1 in
start | s3) "$1" "${@:3}" ;;
kill) kill_processes "${@:3}" ;;
*) exit 2 ;;
esac
