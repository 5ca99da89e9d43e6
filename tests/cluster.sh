#!/usr/bin/env bash
# Runs a command on the head of a throw-away cluster of hosts n1..nN, made of Linux namespaces.
#
#   tests/cluster.sh [--rate RATE] [--relay COMMAND] N COMMAND...
#   tests/cluster.sh 2 mpirun -H n1:3,n2:1 ./app
#   tests/cluster.sh --rate 2gbit 4 sh -c 'on n2 ip address; mpirun -H n1:4,n2:4,n3:4,n4:4 ./app'
#
# Each host has its own name, network stack, System V IPC, TMPDIR and /dev/shm. `on HOST COMMAND` stands in for
# ssh. --rate caps what each host sends, in tc's units. With N = 0 there is only the head and its loopback.
# With --relay, each host's frames pass through `COMMAND INTERFACE INTERFACE`, such as 'build/delay_line 200'.
# The cluster has no route out, and all its processes end with the command.
#
# Needs root or unprivileged user namespaces, and exits with 77 if it has neither.
set -euo pipefail

readonly state=/run/cluster subnet=10.77.0 mtu=9000
PATH=$PATH:/usr/sbin:/sbin

usage() {
  echo "usage: $0 [--rate RATE] [--relay COMMAND] N COMMAND...   (N from 0 to 250)" >&2
  exit 2
}

enter_namespaces() {
  local unshare=(unshare --net --mount --uts --ipc --pid --kill-child --mount-proc)
  ((EUID == 0)) || unshare+=(--map-root-user)
  if ! "${unshare[@]}" ip link add bridge type bridge; then
    echo "$0: test hosts need iproute2, and root or unprivileged user namespaces" >&2
    exit 77
  fi
  TUTTI_CLUSTER_ENTERED=1 exec "${unshare[@]}" "$BASH" "$0" "$@"
}

# Gives the current namespaces a host's name and private folders.
become_host() {
  hostname "$1"
  mount -t tmpfs tmpfs /dev/shm
  mount -t tmpfs tmpfs /run/tmp
  ip link set lo up
}

add_host() {
  local name=n$1 address=$subnet.$1 holder
  # A sleeping process holds the host's namespaces, and writes its id once they are ready.
  read -r holder < <(unshare --net --mount --uts --ipc "$BASH" -ec \
    "$(declare -f become_host); become_host $name; echo \$\$; exec sleep infinity")
  echo "$holder" >"$state/$name"
  echo "$address $name" >>"$state/hosts"
  ip link add "to-$name" mtu $mtu master bridge up type veth peer name eth0 mtu $mtu netns "$holder"
  if [[ -n $relay ]]; then
    # The head must not answer ahead of the relay.
    ip link set "to-$name" nomaster arp off
    ip link add "via-$name" mtu $mtu master bridge up type veth peer name "at-$name" mtu $mtu
    ip link set "at-$name" arp off up
    $relay "to-$name" "at-$name" &
  fi
  nsenter --target "$holder" --net ip -batch - <<END
address add $address/24 dev eth0
link set eth0 addrgenmode none
link set eth0 up
END
  if [[ -n $rate ]]; then
    nsenter --target "$holder" --net tc qdisc add dev eth0 root tbf rate "$rate" burst 128kb limit 64mb
  fi
}

arguments=("$@")
rate='' relay=''
while [[ $# -ge 2 && $1 =~ ^--(rate|relay)$ ]]; do
  printf -v "${1#--}" %s "$2"
  shift 2
done
[[ $# -ge 2 && $1 =~ ^(0|[1-9][0-9]{0,2})$ && $1 -le 250 ]] || usage
hosts=$1
shift

[[ -n ${TUTTI_CLUSTER_ENTERED-} ]] || enter_namespaces "${arguments[@]}"
unset TUTTI_CLUSTER_ENTERED

mount -t tmpfs tmpfs /run
mkdir -p $state/bin /run/tmp
become_host head
echo '127.0.0.1 localhost' >$state/hosts
mount --bind $state/hosts /etc/hosts
if ((hosts == 0)); then
  echo '127.0.0.1 head' >>$state/hosts
else
  echo "$subnet.254 head" >>$state/hosts
  ip link add bridge up type bridge
  ip address add $subnet.254/24 dev bridge
fi
for ((host = 1; host <= hosts; host++)); do add_host $host; done

cat >$state/bin/on <<END
#!/bin/sh
while [ "\${1#-}" != "\$1" ]; do shift; done # ssh's options
read -r holder <"$state/\$1" || exit
shift
exec nsenter --target "\$holder" --net --mount --uts --ipc --root --wd sh -c "\$*"
END
chmod +x $state/bin/on

export PATH=$state/bin:$PATH TMPDIR=/run/tmp
export OMPI_MCA_plm_rsh_agent=$state/bin/on OMPI_MCA_plm_rsh_no_tree_spawn=1
export PRTE_MCA_plm_ssh_agent=$state/bin/on PRTE_MCA_plm_ssh_no_tree_spawn=1
export HYDRA_LAUNCHER=ssh HYDRA_LAUNCHER_EXEC=$state/bin/on
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# Not exec: as process 1, this shell collects the launcher's orphans.
"$@"
