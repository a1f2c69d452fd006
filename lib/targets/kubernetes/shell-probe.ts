import type { V1Container, V1Pod, V1PodSpec } from '@kubernetes/client-node';
import { KEEPER, RECEIVER } from '../../jobs/attach.ts';
import { helperImage } from '../../jobs/helper-image.ts';
import { dnsLabel, jobName, runLabels, serviceAccountName } from '../../jobs/names.ts';
import type { KubeObject } from '../../jobs/objects.ts';
import { shellOf } from '../../jobs/text.ts';
import type { Run, TrialPlan } from '../target.ts';
import { refOf, refused } from './api.ts';
import { COMMANDS } from './commands.ts';
import { troubleOf } from './pod-trouble.ts';
import { awaitPods, POD, podSpecsIn, statusOf } from './pods.ts';
import type { Site } from './site.ts';

/** `unknown`: the probe cannot run. Nor then can the job, which will say why. */
type Finding = 'shell' | 'no-shell' | 'unknown';

const PROBE_LABEL = 'eksbench.dev/probe';
/** The containers that eksbench adds to a workload's pod. */
const OURS = [KEEPER, RECEIVER, 'wait-for-peers'];
/** How long one call waits, and so how long a run that is stopping may go unnoticed. */
const WAIT_MS = { eks: 60_000, kubernetes: 3000 };

/**
 * Gives our containers the workload's own image if it has the few programs that they need, and the helper image if
 * not. Returns an image that is still being tried, if there is one.
 */
export async function chooseImages(
  run: Run,
  site: Site,
  trial: TrialPlan,
  objects: KubeObject[],
): Promise<string | undefined> {
  const findings = new Map<string, Promise<Finding | undefined>>();
  const pending = await Promise.all(
    podSpecsIn(objects).map(async (pod) => {
      const ours = [...pod.containers, ...(pod.initContainers ?? [])].filter(({ name }) => OURS.includes(name));
      const main = pod.containers.find(({ volumeMounts }) => volumeMounts?.some(({ name }) => OURS.includes(name)));
      if (!main?.image || (shellOf(main) && run.plan.sources.length === 0)) return undefined;
      const name = `${jobName(run.id, trial)}-probe-${findings.size}`;
      const asked = findings.get(main.image) ?? examine(run, site, trial, probePod(run, site, name, pod, main), main);
      findings.set(main.image, asked);
      const finding = await asked;
      for (const container of ours) container.image = finding === 'no-shell' ? helperImage(run.plan) : main.image;
      return finding ? undefined : main.image;
    }),
  );
  return pending.find(Boolean);
}

async function examine(
  run: Run,
  site: Site,
  trial: TrialPlan,
  pod: KubeObject,
  { image = '' }: V1Container,
): Promise<Finding | undefined> {
  const { state, world, plan } = run;
  const note = `shells/${dnsLabel(image)}`;
  const known = await state.get<Finding>(note);
  if (known) return known;
  const since = await state.create(`probing/${trial.id}`, world.clock.now());
  try {
    await site.api.create(pod);
  } catch (error) {
    if (refused(error, 400, 403, 422)) return 'unknown';
    if (!refused(error, 409)) throw error;
  }
  const ms = plan.target === 'eks' ? WAIT_MS.eks : WAIT_MS.kubernetes;
  const selection = { namespace: site.namespace, fieldSelector: `metadata.name=${pod.metadata.name}` };
  const waited = (): number => world.clock.now() - since;
  const seen = await awaitPods({ api: site.api, clock: world.clock, ms }, selection, ([live]) =>
    live ? findingOf(live, waited()) : undefined,
  );
  const finding = seen ?? (waited() > trial.case.timeouts.startSeconds * 1000 ? 'unknown' : undefined);
  if (!finding) return undefined;
  if (finding !== 'unknown') await state.put(note, finding);
  await site.api.delete(refOf(pod), { graceSeconds: 0 });
  return finding;
}

function findingOf(pod: V1Pod, waitedMs: number): Finding | undefined {
  const exit = statusOf(pod, 'probe')?.state?.terminated;
  if (exit) return exit.exitCode === 0 ? 'shell' : 'no-shell';
  const trouble = troubleOf(pod);
  return trouble && waitedMs >= trouble.patienceMs ? 'unknown' : undefined;
}

function probePod({ id, plan }: Run, { namespace }: Site, name: string, pod: V1PodSpec, main: V1Container): KubeObject {
  const { nodeSelector, tolerations, affinity, imagePullSecrets, securityContext } = pod;
  const { image, imagePullPolicy } = main;
  const model = [...pod.containers, ...(pod.initContainers ?? [])].find((ours) =>
    [KEEPER, RECEIVER].includes(ours.name),
  );
  const container = {
    name: 'probe',
    image,
    imagePullPolicy,
    command: COMMANDS.probe(plan.sources.length > 0),
    env: model?.env,
    resources: model?.resources,
    securityContext: model?.securityContext,
  };
  return {
    ...POD,
    metadata: { name, namespace, labels: { ...runLabels(id), [PROBE_LABEL]: 'true' } },
    spec: {
      nodeSelector,
      tolerations,
      imagePullSecrets,
      securityContext,
      affinity: { nodeAffinity: affinity?.nodeAffinity },
      ...(plan.target === 'eks' && { serviceAccountName: serviceAccountName(id) }),
      restartPolicy: 'Never',
      containers: [container],
    },
  };
}
