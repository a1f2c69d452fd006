import type { CoreV1Event, V1Job, V1Pod } from '@kubernetes/client-node';
import { serviceAccountName } from '../../../jobs/names.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import { PermanentError } from '../../../runtime/errors.ts';
import type { Site } from '../../kubernetes/site.ts';
import { DONE, type Progress, type Run, wait } from '../../target.ts';
import { ensureManagedAddon } from '../cluster/addons.ts';
import { clusterOf } from '../cluster-note.ts';
import { onNewCluster } from '../site.ts';
import { CSI, type VolumeContext, volumeObjects } from './manifests.ts';
import { STAGING_IMAGE, STAGING_LABEL, stagingJob } from './staging-job.ts';
import { type DatasetSize, type Mount, noteOf, type VolumeStorage, volumesOf } from './volumes.ts';

/** Long enough for the system node to boot, the driver to start and the image to be pulled. */
const START_LIMIT_MINUTES = 20;

const messageOfPod = (pod?: V1Pod): string => pod?.status?.containerStatuses?.[0]?.state?.terminated?.message ?? '';
const createdAt = (object: V1Job | V1Pod): number => Date.parse(String(object.metadata?.creationTimestamp));

async function whyPending({ api, namespace }: Site, pod: V1Pod | undefined): Promise<string> {
  if (!pod) return 'its pod was never created';
  const fieldSelector = `involvedObject.name=${pod.metadata?.name},type=Warning`;
  const warnings = await api.list<CoreV1Event>({ apiVersion: 'v1', kind: 'Event', namespace, fieldSelector });
  const waiting = pod.status?.containerStatuses?.[0]?.state?.waiting;
  return waiting?.message ?? warnings.at(-1)?.message ?? waiting?.reason ?? 'its pod is still pending';
}

/** The pod has compared its files with S3 as it is now. This catches a change since the run began, and keys that it cannot see. */
function requireComplete(storage: VolumeStorage, expected: DatasetSize, report: string): void {
  const { count = 0, bytes = 0 } = JSON.parse(report || '{}') as { count?: number; bytes?: number };
  if (count === expected.files && bytes === expected.bytes) return;
  throw new PermanentError(
    `storage ${storage.name} holds ${count} files (${bytes} bytes), but ${storage.dataset} had ${expected.files} ` +
      `(${expected.bytes} bytes) when the run began: the dataset changed, or has keys that cannot be file names`,
  );
}

async function launch(run: Run, { api, namespace }: Site, context: VolumeContext, image: string): Promise<Progress> {
  const account = { apiVersion: 'v1', kind: 'ServiceAccount', namespace, name: serviceAccountName(run.id) };
  if (!(await api.get(account))) return wait(5, "the run's namespace");
  // A driver that only mounts needs no AWS role. Whether it is up shows when the staging pod starts.
  const { addon } = CSI[context.storage.type];
  if (!(await ensureManagedAddon(run, (await clusterOf(run)).name, addon))) return wait(5, `EKS to take ${addon}`);
  await Promise.all(volumeObjects(context).map((object) => api.apply(object)));
  await api.apply(stagingJob(context, image));
  return wait(5, `the dataset in ${context.storage.name}`);
}

async function stage(run: Run, site: Site, storage: VolumeStorage): Promise<Progress> {
  const { api, namespace } = site;
  const mount = await run.state.get<Mount>(noteOf('mounts', storage.name));
  const context = { runId: run.id, namespace, region: deploymentOf(run.world).region, storage, mount };
  const image = run.plan.mirror.stagingImage ?? STAGING_IMAGE;
  const { apiVersion, kind, metadata } = stagingJob(context, image);
  const job = await api.get<V1Job>({ apiVersion, kind, namespace, name: metadata.name });
  if (!job) return launch(run, site, context, image);

  const labelSelector = `${STAGING_LABEL}=${metadata.name}`;
  const pods = await api.list<V1Pod>({ apiVersion: 'v1', kind: 'Pod', namespace, labelSelector });
  const latest = pods.toSorted((a, b) => createdAt(a) - createdAt(b)).at(-1);
  const succeeded = pods.find((pod) => pod.status?.phase === 'Succeeded');
  if (succeeded) {
    if (mount?.expected) requireComplete(storage, mount.expected, messageOfPod(succeeded));
    return DONE;
  }
  const failure = job.status?.conditions?.find(({ type, status }) => type === 'Failed' && status === 'True');
  if (failure) {
    throw new PermanentError(`staging ${storage.name} failed: ${messageOfPod(latest).trim() || failure.message}`);
  }
  const seconds = (run.world.clock.now() - createdAt(latest ?? job)) / 1000;
  if ((latest?.status?.phase ?? 'Pending') === 'Pending' && seconds > START_LIMIT_MINUTES * 60) {
    const why = await whyPending(site, latest);
    throw new PermanentError(`staging ${storage.name} did not start in ${START_LIMIT_MINUTES} minutes: ${why}`);
  }
  // A copy can take hours, and every look costs events of the execution's limited history.
  return wait(Math.min(Math.max(Math.round(seconds / 30), 5), 120), `the dataset in ${storage.name}`);
}

/** Makes each volume and claim, and is done once a pod has mounted each and found the whole dataset in it. */
export async function stageDataset(run: Run): Promise<Progress> {
  const volumes = volumesOf(run.plan);
  if (volumes.length === 0) return DONE;
  return onNewCluster(run, async (site) => {
    const progress = await Promise.all(volumes.map((storage) => stage(run, site, storage)));
    return progress.find(({ status }) => status === 'wait') ?? DONE;
  });
}
