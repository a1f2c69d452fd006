#!/bin/bash
# Run the integration tests against a real two-node Kubernetes and moto. Arguments go to vitest.
# The lab needs root on Debian 12 with cgroup v1. EKSBENCH_KUBECONFIG names any other cluster instead,
# and EKSBENCH_IMAGE a busybox image that it can pull.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd); cd "$here/../.."
export EKSBENCH_TOOLS=${EKSBENCH_TOOLS:-${TMPDIR:-/tmp}/eksbench-tools}
export EKSBENCH_IMAGE=${EKSBENCH_IMAGE:-localhost/busybox:1}
export AWS_EC2_METADATA_DISABLED=true CDK_DISABLE_CLI_TELEMETRY=true
"$here/install.sh"
# Last on the PATH, since an environment may bring a Python or an OpenSSL of its own.
export PATH=$PATH:$EKSBENCH_TOOLS/kubernetes/bin:$EKSBENCH_TOOLS/actionlint/bin:$EKSBENCH_TOOLS/rclone/bin
npm run -s build

state=$(mktemp -d "${TMPDIR:-/tmp}/eksbench-lab-XXXX"); moto=
stop() {
  local status=$?
  [[ -z $moto ]] || kill "$moto" || true
  EKSBENCH_LAB=$state "$here/lab/down.sh"
  if ((status)); then echo "the logs of the lab and of moto are in $state/log" >&2; else rm -rf "$state"; fi
}
trap stop EXIT; trap 'exit 130' INT TERM
mkdir "$state/log"

read -r api_port moto_port MOTO_PORT < <(node -e '
  const servers = [0, 1, 2].map(() => require("node:net").createServer().listen(0, "127.0.0.1"));
  setTimeout(() => { console.log(servers.map((server) => server.address().port).join(" ")); process.exit(); }, 50)')

# MOTO_PORT is where moto's Step Functions send their Lambda calls, for a test to answer.
export MOTO_PORT MOTO_URL=http://127.0.0.1:$moto_port
MOTO_IAM_LOAD_MANAGED_POLICIES=true "$EKSBENCH_TOOLS/moto/bin/moto_server" -H 127.0.0.1 -p "$moto_port" \
  >"$state/log/moto.log" 2>&1 &
moto=$!

if [[ -n ${EKSBENCH_KUBECONFIG:-} ]]; then
  export KUBECONFIG=$EKSBENCH_KUBECONFIG
else
  export EKSBENCH_LAB=$state KUBECONFIG=$state/kubeconfig
  "$here/lab/up.sh" "$api_port"
fi

curl -fs -o /dev/null --noproxy '*' --retry 120 --retry-delay 1 --retry-connrefused "$MOTO_URL/moto-api/config" \
  -H 'content-type: application/json' -d '{"lambda":{"use_docker":false},"stepfunctions":{"execute_state_machine":true}}' ||
  { echo "moto did not start" >&2; exit 1; }

npx vitest run --project integration "$@"
