# Settings shared by every script. Source it; do not run it.
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
STATE=${EKSBENCH_LAB:?names the folder for the state of this lab}   # keep it short: socket paths stop at 107 bytes
NODES=2
CP_IP=198.18.0.1                 # this range exists only inside our own network namespaces
CGROUP=$(basename "$STATE")
CONTROLLERS="cpu cpuacct cpuset memory devices freezer blkio pids"
export PATH=${EKSBENCH_TOOLS:?}/kubernetes/bin:/usr/sbin:/usr/bin:/sbin:/bin
export KUBECONFIG=$STATE/kubeconfig KUBECACHEDIR=$STATE/cache

# spawn NAME COMMAND...: run in the background, with a log.
spawn() { local name=$1; shift; "$@" </dev/null >"$STATE/log/$name.log" 2>&1 & }

# await SECONDS COMMAND...: poll until the command succeeds.
await() {
  local end=$((SECONDS + $1)); shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < end)) || { echo "timed out: $* (see $STATE/log)" >&2; return 1; }
    sleep 0.25
  done
}

# join_cgroup PARENT_FUNCTION NAME: move this shell to a new child cgroup in every v1 hierarchy.
join_cgroup() {
  local c parent
  for c in $CONTROLLERS systemd; do
    parent=$($1 "$c"); mkdir -p "$parent/$2"
    if [[ $c == cpuset ]]; then
      cat "$parent/cpuset.cpus" >"$parent/$2/cpuset.cpus"; cat "$parent/cpuset.mems" >"$parent/$2/cpuset.mems"
    fi
    echo $$ >"$parent/$2/cgroup.procs"
  done
}
own_cgroup() { echo "/sys/fs/cgroup/$1$(awk -F: -v c="$1" '$2==c || $2=="name="c {print $3}' /proc/self/cgroup)"; }

# In a new cgroup + mount namespace: make our own cgroup look like the root.
remount_cgroups() {
  local c
  umount -R /sys/fs/cgroup; mount -t tmpfs cgroup /sys/fs/cgroup
  for c in $CONTROLLERS; do mkdir /sys/fs/cgroup/$c; mount -t cgroup -o $c cgroup /sys/fs/cgroup/$c; done
  mkdir /sys/fs/cgroup/systemd; mount -t cgroup -o none,name=systemd cgroup /sys/fs/cgroup/systemd
}
