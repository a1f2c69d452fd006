#!/bin/bash
# Keys, tokens, kubeconfigs and images. Starts nothing.
set -euo pipefail; . "$(dirname "$0")/common.sh"
mkdir -p "$STATE"/{log,pki,images}; cd "$STATE/pki"
cert() { local n=$1 s=$2; shift 2
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -keyout "$n.key" -out "$n.crt" -subj "$s" "$@" 2>/dev/null; }
leaf=(-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE)
cert ca /CN=k8slab-ca
cert apiserver /CN=kube-apiserver "${leaf[@]}" -addext "subjectAltName=IP:127.0.0.1,IP:$CP_IP,IP:198.19.0.1,DNS:kubernetes.default.svc"
cert kubelet-client /O=system:masters/CN=apiserver "${leaf[@]}"
openssl genrsa -out sa.key 2048 2>/dev/null

kubeconfig() { # FILE SERVER USER GROUP
  local token; token=$(openssl rand -hex 16); echo "$token,$3,$3,$4" >>tokens.csv
  cat >"$1" <<YAML
apiVersion: v1
kind: Config
clusters: [{name: lab, cluster: {server: "$2", certificate-authority-data: $(base64 -w0 ca.crt)}}]
users: [{name: lab, user: {token: "$token"}}]
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
current-context: lab
YAML
}
kubeconfig "$STATE/kubeconfig" "https://127.0.0.1:$API_PORT" admin system:masters
kubeconfig internal.conf "https://$CP_IP:6443" internal system:masters
for i in $(seq "$NODES"); do kubeconfig "node$i.conf" "https://$CP_IP:6443" "system:node:node$i" system:nodes; done
cat >webhook.conf <<YAML
apiVersion: v1
kind: Config
clusters: [{name: authn, cluster: {server: "http://127.0.0.1:21362/authenticate"}}]
users: [{name: apiserver, user: {}}]
contexts: [{name: authn, context: {cluster: authn, user: apiserver}}]
current-context: authn
YAML

# busybox, plus the host's glibc so that conda programs mounted through hostPath run.
fs=$STATE/rootfs; mkdir -p "$fs"/{bin,etc,tmp,lib64,lib/x86_64-linux-gnu}; chmod 1777 "$fs/tmp"
cp /bin/busybox "$fs/bin/"
for a in $(/bin/busybox --list); do [[ $a == busybox ]] || ln -s busybox "$fs/bin/$a"; done
echo 'root:x:0:0::/tmp:/bin/sh' >"$fs/etc/passwd"
"$ROOT/mkimage.sh" "$fs" localhost/pause:1 '["sleep","2147483647"]' "$STATE/images/pause.tar"
cp -L /lib64/ld-linux-x86-64.so.2 "$fs/lib64/"
cp -L /lib/x86_64-linux-gnu/lib{c.so.6,m.so.6,dl.so.2,pthread.so.0,rt.so.1,util.so.1,resolv.so.2} "$fs/lib/x86_64-linux-gnu/"
"$ROOT/mkimage.sh" "$fs" localhost/busybox:1 '["sh"]' "$STATE/images/busybox.tar"

# Like a distroless image: one program, and no `sh` to be found.
bare=$STATE/bare; mkdir -p "$bare/bin"; cp /bin/busybox "$bare/bin/"
"$ROOT/mkimage.sh" "$bare" localhost/no-shell:1 '["busybox"]' "$STATE/images/no-shell.tar"
