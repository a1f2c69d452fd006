import { isMapping, type Path } from '../config/values.ts';
import type { Draft, Input } from './draft.ts';
import { supportedVersion } from './eksctl.ts';

/** Where the predecessor's jobs expect their data. */
export const DATA_PATH = '/kubebench/data';

const DROPPED: [keys: string[], why: string][] = [
  [['s3ResultPath'], "results go to the deployment's bucket; give this one to the stack, or to --results"],
  [['trainingDatasetVolume'], 'each run makes its own claim'],
  [['image', 'kubeflowRegistry'], 'Lambdas run the pipeline, and install the operators'],
  [['nfsVolume', 'nfsVolumeClaim'], 'steps share nothing through NFS'],
  [['githubSecretName', 'githubSecretTokenKeyName'], 'only ksonnet needed a GitHub token'],
  [['s3SecretName', 's3SecretAccesskeyidKeyName', 's3SecretSecretaccesskeyKeyName'], 'roles replace static keys'],
  [['placementGroup', 'placement_group'], 'pools with EFA get a placement group of their own'],
  [['ami'], 'nodes get the current EKS image for their type'],
];

/** The other files that a params file names, by their S3 URLs. */
export interface References {
  cluster?: string;
  experiments: { name?: string; job?: string }[];
}

export function paramsPath(value: unknown): Path | undefined {
  if (!isMapping(value)) return undefined;
  if (isMapping(value.components) && isMapping(value.components.workflows)) return ['components', 'workflows'];
  return ['clusterConfig', 's3ResultPath', 'storageBackend', 'instance_type'].some((key) => key in value)
    ? []
    : undefined;
}

/** The predecessor's params.libsonnet. */
export function importParams(input: Input, root: Path, draft: Draft): References {
  const text = (...path: Path): string | undefined => input.text(...root, ...path);
  Object.assign(draft.settings, { name: text('name'), region: text('region'), namespace: text('namespace') });
  input.note('kept name: leave it the same from run to run, since history is kept by name');

  const zone = text('az');
  const nodes = {
    instanceType: text('instance_type'),
    count: input.count(...root, 'node_count') || undefined,
    zones: zone && [zone],
  };
  draft.cluster = {
    version: supportedVersion(text('cluster_version'), input),
    nodes: Object.fromEntries(Object.entries(nodes).filter(([, value]) => value)),
  };
  const type = text('storageBackend')?.toLowerCase();
  if (type === 'fsx' || type === 'efs') {
    draft.settings.storage = { data: { type, dataset: text('s3DatasetPath'), mountPath: DATA_PATH } };
  } else input.drop([...root, 's3DatasetPath'], 'there is no fsx or efs storageBackend to hold it');

  for (const [keys, why] of DROPPED) {
    const present = keys.filter((key) => text(key));
    if (present.length) input.note(`dropped ${present.join(', ')}: ${why}`);
  }
  const listed = input.peek(...root, 'experiments');
  const experiments = (Array.isArray(listed) ? listed : []).map((_, index) => {
    const ksonnet = ['trainingJobPkg', 'trainingJobPrototype', 'trainingJobRegistry'].filter((key) =>
      text('experiments', index, key),
    );
    if (ksonnet.length) input.note(`dropped ${ksonnet.join(', ')}: \`kind\` replaces ksonnet prototypes`);
    return { name: text('experiments', index, 'experiment'), job: text('experiments', index, 'trainingJobConfig') };
  });
  const cluster = text('clusterConfig');
  if (JSON.stringify(input.peek('global')) === '{}') input.take('global');
  input.dropRest();
  return { cluster, experiments };
}
