import type { V1LabelSelector, V1ServiceSpec } from '@kubernetes/client-node';
import type { JobContext } from '../context.ts';
import { noteExtras } from '../extras.ts';
import { mainOf, type PodTemplate } from '../kind.ts';
import { addLabels, type KubeObject } from '../objects.ts';
import { admitPod } from '../pod.ts';

export const CONTROLLERS = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'];

/** They would outlive the run's namespace, and could replace something that is not the run's. */
const CLUSTER_WIDE =
  /^(Cluster(?!TrainingRuntime$).+|CustomResourceDefinition|.+WebhookConfiguration|APIService|PersistentVolume|(Storage|Priority|Runtime|Ingress)Class|CSIDriver|Node|Queue)$/;

export function companionProblems(objects: KubeObject[]): string[] {
  return objects
    .filter(({ kind }) => CLUSTER_WIDE.test(kind))
    .map(
      ({ kind, metadata }) =>
        `${kind} ${metadata.name} is cluster-wide, so a trial cannot own it: move it to \`addons\``,
    );
}

export function podTemplateOf(object: KubeObject): PodTemplate | undefined {
  if (object.kind === 'Pod') return object as KubeObject & PodTemplate;
  const controls = CONTROLLERS.includes(object.kind) || (object.kind === 'Job' && object.apiVersion === 'batch/v1');
  return controls ? (object.spec as { template?: PodTemplate } | undefined)?.template : undefined;
}

/** Makes an object the trial's own, without what a copy taken from a cluster carries. */
export function claim({ namespace }: JobContext, object: KubeObject, labels: Record<string, string>): void {
  const { name, annotations, labels: own } = object.metadata;
  object.metadata = { name, namespace, labels: { ...own, ...labels }, ...(annotations && { annotations }) };
  delete object.status;
}

/** Narrows selectors too, so that trials which share a namespace never reach each other's pods. */
export function adoptCompanions(context: JobContext, objects: KubeObject[], labels: Record<string, string>): void {
  for (const object of objects) {
    claim(context, object, labels);
    if (object.kind === 'Service') adoptService(object.spec as V1ServiceSpec, labels);
    const template = podTemplateOf(object);
    if (!template) continue;
    addLabels(template, labels);
    noteExtras(template, mainOf(template));
    admitPod(context, template.spec);
    const spec = object.spec as { selector?: V1LabelSelector; volumeClaimTemplates?: KubeObject[] };
    if (spec.selector) spec.selector.matchLabels = { ...spec.selector.matchLabels, ...labels };
    // Otherwise a StatefulSet's volumes stay, and bill, after it has gone.
    if (spec.volumeClaimTemplates)
      Object.assign(spec, { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } });
  }
}

/** Only the trial's pods are its clients: a load balancer would cost money, and a node port collide. */
function adoptService(spec: V1ServiceSpec, labels: Record<string, string>): void {
  if (spec.selector) spec.selector = { ...spec.selector, ...labels };
  if (spec.type !== 'LoadBalancer' && spec.type !== 'NodePort') return;
  spec.type = 'ClusterIP';
  for (const port of spec.ports ?? []) delete port.nodePort;
  for (const field of Object.keys(spec)) {
    if (/loadBalancer|NodePort|externalTrafficPolicy/i.test(field)) delete spec[field as keyof V1ServiceSpec];
  }
}
