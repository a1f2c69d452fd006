import { claimName, runLabels, serviceAccountName } from '../../../jobs/names.ts';
import type { KubeObject } from '../../../jobs/objects.ts';
import { literalEnv } from '../../../jobs/text.ts';
import type { VolumeContext } from './manifests.ts';
import { datasetLocation, type VolumeStorage } from './volumes.ts';

/** rclone's own image: it takes Pod Identity credentials, checks what it copies, and has a shell. */
export const STAGING_IMAGE = 'docker.io/rclone/rclone:1.73.3';
export const STAGING_LABEL = 'eksbench.dev/staging';

/** The first pod can start before Pod Identity knows of the run, and a copy resumes where it stopped. */
const RETRIES = 3;

const COPY = 'rclone copy ":s3:$DATASET" /data --size-only --use-server-modtime --transfers 32 --buffer-size 8M';
/** Lustre fetches a whole file from S3 before it serves the first byte, so the contents never cross this node. */
const PRELOAD = 'find /data -type f -size +0 -print0 | xargs -0 -r -P 64 -n 16 head -c 1 >/dev/null';
const VERIFY = [
  'rclone check ":s3:$DATASET" /data --one-way --size-only',
  'rclone size /data --json >/dev/termination-log',
];
/** A new file system belongs to root, and an image may run as anyone. */
const OPEN = 'chmod 1777 /data';

function script(storage: VolumeStorage): string[] {
  // Nothing to fill, but a volume that does not mount must be found before a GPU waits for it.
  if (storage.type === 's3' || storage.existing) return ['stat /data/.'];
  if (!storage.dataset) return [OPEN];
  return [storage.type === 'efs' ? COPY : PRELOAD, ...VERIFY, OPEN];
}

/** It tolerates no taint, so it runs on the system node. */
export function stagingJob({ runId, namespace, region, storage }: VolumeContext, image: string): KubeObject {
  const claim = claimName(runId, storage.name);
  const labels = { ...runLabels(runId), [STAGING_LABEL]: claim };
  const dataset = storage.dataset && datasetLocation(storage.dataset);
  const env = {
    DATASET: dataset ? `${dataset.bucket}/${dataset.prefix}` : '',
    RCLONE_CONFIG: '/dev/null',
    RCLONE_S3_PROVIDER: 'AWS',
    RCLONE_S3_ENV_AUTH: 'true',
    RCLONE_S3_REGION: region,
  };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: claim, namespace, labels },
    spec: {
      backoffLimit: RETRIES,
      template: {
        metadata: { labels },
        spec: {
          restartPolicy: 'Never',
          serviceAccountName: serviceAccountName(runId),
          enableServiceLinks: false,
          containers: [
            {
              name: 'stage',
              image,
              command: ['sh', '-c', ['set -eo pipefail', ...script(storage)].join('\n')],
              env: literalEnv(env),
              volumeMounts: [{ name: 'data', mountPath: '/data' }],
              terminationMessagePolicy: 'FallbackToLogsOnError',
            },
          ],
          volumes: [{ name: 'data', persistentVolumeClaim: { claimName: claim } }],
        },
      },
    },
  };
}
