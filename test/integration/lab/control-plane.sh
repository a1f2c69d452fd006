#!/bin/bash
# PID 1 of the cluster's pid/net/mount/cgroup namespaces. When it dies, all of it goes.
set -euo pipefail; . "$(dirname "$0")/common.sh"
remount_cgroups; mount -t tmpfs run /run
echo "nameserver $CP_IP" >"$STATE/resolv.conf"; mount --bind "$STATE/resolv.conf" /etc/resolv.conf
ip link set lo up; ip link add br0 type bridge; ip link set br0 address 02:00:00:00:00:01
ip addr add $CP_IP/24 dev br0; ip link set br0 up
sysctl -qw net.ipv4.ip_forward=1 net.ipv4.conf.{all,br0}.send_redirects=0
cd "$STATE/pki"

# The only two doors, both unix sockets: host -> API server, and API server -> the test's token webhook.
spawn api-door socat "UNIX-LISTEN:$STATE/api.sock,fork" TCP:127.0.0.1:6443,nodelay
spawn authn-door socat TCP-LISTEN:21362,bind=127.0.0.1,fork,reuseaddr "UNIX-CONNECT:$STATE/authn.sock"

spawn etcd etcd --data-dir "$STATE/etcd" --listen-client-urls http://127.0.0.1:2379 \
  --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380
await 60 etcdctl --dial-timeout 200ms --command-timeout 500ms endpoint health
spawn apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $CP_IP \
  --service-cluster-ip-range 198.19.0.0/24 --tls-cert-file apiserver.crt --tls-private-key-file apiserver.key \
  --client-ca-file ca.crt --token-auth-file tokens.csv --authorization-mode Node,RBAC --allow-privileged \
  --service-account-issuer https://kubernetes.default.svc --service-account-key-file sa.key --service-account-signing-key-file sa.key \
  --kubelet-client-certificate kubelet-client.crt --kubelet-client-key kubelet-client.key --kubelet-preferred-address-types InternalIP \
  --authentication-token-webhook-config-file webhook.conf --authentication-token-webhook-version v1 --authentication-token-webhook-cache-ttl 0s
await 180 kubectl --kubeconfig internal.conf get --raw /readyz
spawn controller-manager kube-controller-manager --kubeconfig internal.conf --leader-elect=false --secure-port 0 \
  --service-account-private-key-file sa.key --root-ca-file ca.crt --flex-volume-plugin-dir "$STATE/flex"
spawn scheduler kube-scheduler --kubeconfig internal.conf --leader-elect=false --secure-port 0

cat >"$STATE/Corefile" <<CONF
cluster.local in-addr.arpa {
  bind $CP_IP
  errors
  kubernetes cluster.local in-addr.arpa {
    kubeconfig $STATE/pki/internal.conf lab
    pods insecure
    ttl 1
  }
}
. {   # no upstream: any other name does not exist
  bind $CP_IP
  template ANY ANY {
    rcode NXDOMAIN
  }
}
CONF
spawn coredns coredns -conf "$STATE/Corefile"

for i in $(seq "$NODES"); do
  ip netns add "node$i"; ip link add "node$i" master br0 up type veth peer name eth0 netns "node$i"
  ip route add "198.18.$i.0/24" via "198.18.0.$((10 + i))"
  spawn "node$i" nsenter --net="/run/netns/node$i" "$ROOT/node.sh" "$i"
done
while :; do sleep 3600 & wait $!; done
