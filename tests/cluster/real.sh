#!/bin/bash
# Runs the scripts of docs/cluster.md on a real one-node Slurm, and on two real SSH hosts.
#
# Opt-in: it needs root on a disposable Debian machine, an active environment with the plugin and
# xdist outside /mnt, and these packages:
#   slurmctld slurmd slurm-client munge openssh-server openssh-client iproute2
# All of it happens in a network, mount and process namespace of its own, which ends with it.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
    exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc bash "$0" --inside
fi

extract=$(dirname "$(realpath "$0")")/extract.py
python=$(command -v python)
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /mnt
hostname localhost
ip link set lo up
# Without an address besides the loopback's, Slurm cannot resolve even localhost.
ip link add study type bridge
ip address add 10.213.0.1/24 dev study
ip link set study up

"$python" "$extract" /mnt/project
cd /mnt/project
pytest -q --heurbench-out=serial --heurbench-no-report >/dev/null

same_rows() {
    "$python" - "$1" <<'PYTHON'
import sys
import pytest_heurbench as hb

def rows(folder):
    times = dict.fromkeys(["wall_time", "cpu_time", "peak_memory"])
    return [row | times for row in hb.load(folder)["study"].rows()]

assert rows(sys.argv[1]) == rows("serial")
hosts = sorted(machine.host for machine in hb.load(sys.argv[1])["study"].table.machines())
print(f"{sys.argv[1]}: {len(rows('serial'))} rows equal the serial ones; made on {hosts}")
PYTHON
}

slurm() {
    mkdir -p /run/slurm/{state,spool} /run/munge
    mungekey --create --keyfile=/run/munge/key
    munged --force --key-file=/run/munge/key --log-file=/run/munge/log --seed-file=/run/munge/seed
    export SLURM_CONF=/run/slurm/slurm.conf
    cat >"$SLURM_CONF" <<CONF
ClusterName=study
SlurmctldHost=localhost
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldLogFile=/run/slurm/controller.log
SlurmdLogFile=/run/slurm/node.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost CPUs=2
PartitionName=all Nodes=localhost Default=YES State=UP
CONF
    slurmctld
    slurmd
    bash submit.sh
    for _ in $(seq 180); do
        [[ -z $(squeue --noheader) ]] && break
        sleep 1
    done
    scontrol show jobs --oneliner | grep -oE 'JobName=\S+|JobState=\S+|ExitCode=\S+' | paste - - -
    grep -h -e '^Merged' -e '^Gates: 1 passed' slurm-*.out
    same_rows merged-*
}

remote() {
    mkdir -p /run/sshd /run/keys
    ssh-keygen -q -t ed25519 -N '' -f /run/keys/host
    ssh-keygen -q -t ed25519 -N '' -f /run/keys/user
    for number in 2 3; do
        ip netns add "host$number"
        ip link add "to$number" type veth peer name eth0 netns "host$number"
        ip link set "to$number" master study up
        ip -n "host$number" address add "10.213.0.$number/24" dev eth0
        ip -n "host$number" link set eth0 up
        # Each host gets an empty /mnt of its own, so it cannot see the controller's project.
        ip netns exec "host$number" unshare --mount --uts bash -ec "
            hostname host$number
            mount -t tmpfs tmpfs /mnt
            $python $extract /mnt/copy
            /usr/sbin/sshd -f /dev/null -h /run/keys/host -o PidFile=none -o StrictModes=no \
                -o UsePAM=yes -o AuthorizedKeysFile=/run/keys/user.pub"
    done
    echo "10.213.0.* $(cat /run/keys/host.pub)" >/run/keys/known
    printf 'IdentityFile /run/keys/user\nUserKnownHostsFile /run/keys/known\n' >/run/keys/config
    mount --bind /run/keys/config /etc/ssh/ssh_config
    timeout 120 bash remote.sh "$python" /mnt/copy 10.213.0.2 10.213.0.3 | grep -e '^Gates' -e passed
    same_rows remote
}

slurm
remote
