#!/bin/bash
# node.sh N: containerd, kubelet and kube-proxy, in the node's own net/mount/uts/cgroup namespaces.
set -euo pipefail; . "$(dirname "$0")/common.sh"
i=$1 name=node$1 ip=198.18.0.$((10 + $1)); dir=$STATE/$name
if [[ ${2:-} != inside ]]; then
  hierarchy() { echo "/sys/fs/cgroup/$1"; }
  join_cgroup hierarchy "$name"
  exec unshare --mount --uts --cgroup "$0" "$i" inside
fi
hostname "$name"; remount_cgroups
mkdir -p "$dir"/{lib,log,cni,sysctl}
mount -t tmpfs run /run; mount --bind "$dir/lib" /var/lib; mount --bind "$dir/log" /var/log
# kubelet writes these machine-wide sysctls at start. Give it copies, so the host's stay as they are.
for s in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
  cat "/proc/sys/$s" >"$dir/sysctl/${s##*/}"; mount --bind "$dir/sysctl/${s##*/}" "/proc/sys/$s"
done
mount --make-rshared /
ip link set lo up; ip addr add "$ip/24" dev eth0; ip link set eth0 up
ip route add 198.18.0.0/15 via $CP_IP   # no default route

cat >"$dir/cni/10-lab.conflist" <<JSON
{"cniVersion":"1.0.0","name":"lab","plugins":[{"type":"bridge","bridge":"cni0","isGateway":true,"hairpinMode":true,
 "ipam":{"type":"host-local","subnet":"198.18.$i.0/24","routes":[{"dst":"198.18.0.0/15"}]}}]}
JSON
cat >"$dir/containerd.toml" <<TOML
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[grpc]
  address = "$dir/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:1"
  restrict_oom_score_adj = true   # root here lacks CAP_SYS_RESOURCE
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "/usr/lib/cni"
    conf_dir = "$dir/cni"
TOML
spawn "$name-containerd" containerd --config "$dir/containerd.toml"
await 60 test -S "$dir/containerd.sock"
for image in "$STATE"/images/*.tar; do ctr -a "$dir/containerd.sock" -n k8s.io images import "$image"; done

cat >"$dir/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$dir/containerd.sock
authentication: {x509: {clientCAFile: $STATE/pki/ca.crt}}
cgroupDriver: cgroupfs
failCgroupV1: false
oomScoreAdj: 0
maxOpenFiles: $(ulimit -Hn)
clusterDNS: [$CP_IP]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: $dir/flex
imageGCHighThresholdPercent: 100    # a collected image could never be pulled again
evictionHard: {memory.available: 100Mi}
YAML
spawn "$name-kubelet" kubelet --config "$dir/kubelet.yaml" --kubeconfig "$STATE/pki/$name.conf" --node-ip "$ip"
spawn "$name-proxy" kube-proxy --kubeconfig "$STATE/pki/internal.conf" --proxy-mode iptables --cluster-cidr 198.18.0.0/16 \
  --conntrack-max-per-core 0 --oom-score-adj 0
wait
