#!/usr/bin/env bash
# Run a command beside a Slurm of two nodes with two slots each, in a network namespace of its own. Needs root.
set -euo pipefail
export PATH=$PATH:/usr/sbin
[ -n "${CLUSTER_INSIDE:-}" ] || CLUSTER_INSIDE=1 exec unshare -n "$0" "$@"

dir=$(mktemp -d)
daemons=()
stop() {
    scancel --user "$(id -un)" 2>/dev/null || true
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$dir"
}
trap stop EXIT
chmod 755 "$dir"
ip link set lo up
ip addr add 127.0.0.2/8 dev lo # without a second address, getaddrinfo finds no IPv4 here

export SLURM_CONF=$dir/slurm.conf
{
    echo "ClusterName=loopback"
    echo "SlurmUser=root"
    echo "SlurmctldHost=localhost(127.0.0.1)"
    echo "AuthInfo=socket=$dir/munge"
    echo "ProctrackType=proctrack/linuxproc"
    echo "SelectType=select/cons_tres"
    echo "SelectTypeParameters=CR_CPU"
    echo "SlurmdParameters=config_overrides"
    echo "StateSaveLocation=$dir/state"
    echo "SlurmctldPidFile=$dir/controller.pid"
    echo "SlurmdPidFile=$dir/%n.pid"
    echo "SlurmdSpoolDir=$dir/%n"
    for n in 1 2; do echo "NodeName=n$n NodeHostname=localhost NodeAddr=127.0.0.1 Port=1700$n CPUs=2"; done
    echo "PartitionName=all Nodes=n1,n2 Default=YES State=UP"
} >"$SLURM_CONF"

start() {
    "$@" >>"$dir/log" 2>&1 &
    daemons+=($!)
}
until_true() {
    for _ in $(seq 120); do "$@" 2>/dev/null && return || sleep 0.5; done
    cat "$dir/log" >&2
    exit 1
}
idle() { [ "$(sinfo -h -t idle -o %D)" = 2 ]; }

(umask 077 && head -c 128 /dev/urandom >"$dir/key")
start munged -F -f --key-file "$dir/key" --socket "$dir/munge" --pid-file "$dir/munge.pid" --seed-file "$dir/seed"
until_true test -S "$dir/munge"
start slurmctld -D
start slurmd -D -N n1
start slurmd -D -N n2
until_true idle
"$@"
