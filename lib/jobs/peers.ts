import { mapResources, NO_GPUS } from './attach.ts';
import type { JobContext } from './context.ts';
import { helperImage } from './helper-image.ts';
import type { PodGroup } from './kind.ts';
import { ROLE_LABEL } from './names.ts';
import type { KubeObject } from './objects.ts';
import { literal, shellOf } from './text.ts';

/**
 * A pod's name reaches DNS about a second after the pod starts, and ssh and plain sockets do not retry a failed
 * lookup. Each CoreDNS replica caches its own failures, hence several answers in a row. An image with no lookup
 * program cannot wait, and goes on.
 */
const SCRIPT = `domain=
while read -r key first rest; do [ "$key" = search ] && domain=.$first; done </etc/resolv.conf
if command -v getent >/dev/null; then found() { getent hosts "$1" >/dev/null; }
elif command -v nslookup >/dev/null; then found() { nslookup -type=a "$1" 2>/dev/null | grep -q '^Name:'; }
else exit 0; fi
for peer; do
  answers=0
  while [ $answers -lt 6 ]; do
    if found "$peer$domain."; then answers=$((answers + 1)); else answers=0; sleep 0.25; fi
  done
done`;

/** Names a role's pods that have `name` as their subdomain, from when they have an address until they end. */
export const peerService = (name: string, role: string): KubeObject => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name },
  spec: { clusterIP: 'None', publishNotReadyAddresses: true, selector: { [ROLE_LABEL]: role } },
});

/** Holds a role's pods until its peers' names resolve, in the role's own image where that has a shell. */
export function waitForPeers(context: JobContext, { template, container, peers, searched }: PodGroup): void {
  // With the node's own resolver there is no cluster DNS to wait for.
  const { hostNetwork, dnsPolicy = 'ClusterFirst' } = template.spec;
  if (!peers?.length || !dnsPolicy.startsWith('ClusterFirst') || (hostNetwork && dnsPolicy === 'ClusterFirst')) return;
  if (searched) {
    const { dnsConfig } = template.spec;
    // In a cluster with another domain this finds nothing, and does no harm.
    const searches = [...(dnsConfig?.searches ?? []), `${searched}.${context.namespace}.svc.cluster.local`];
    template.spec.dnsConfig = { ...dnsConfig, searches };
  }
  const shell = shellOf(container);
  template.spec.initContainers = [
    ...(template.spec.initContainers ?? []),
    {
      name: 'wait-for-peers',
      image: shell ? container.image : helperImage(context.plan),
      imagePullPolicy: 'IfNotPresent',
      command: [shell ?? 'sh', '-c', literal(SCRIPT), 'sh', ...peers],
      env: [{ ...NO_GPUS }],
      // Init containers run alone, so this costs nothing, and it keeps the pod's QoS class and satisfies a quota.
      resources: mapResources(container, (_, quantity) => quantity),
      ...(container.securityContext && { securityContext: structuredClone(container.securityContext) }),
    },
  ];
}
