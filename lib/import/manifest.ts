import { IMAGE } from '../config/parts.ts';
import { isCredential } from '../config/secrecy.ts';
import { isMapping, type Mapping, mapLeaves, mappingsIn, valueAt } from '../config/values.ts';
import { companionProblems } from '../jobs/manifest/companions.ts';
import { kindOf } from '../jobs/manifest/split.ts';
import type { KubeObject } from '../jobs/objects.ts';
import { isFreeText, VARIABLE } from '../plan/manifest-files.ts';
import { manifestNeeds } from '../plan/manifest-needs.ts';
import { SECRET_PREFIX } from '../runtime/deployment.ts';
import { InputError } from '../runtime/errors.ts';
import { type Draft, fillIn, type Input, metricsFor } from './draft.ts';
import { modernize } from './modernize.ts';

const SECRET_NAME = /(^|_)(TOKEN|PASSWORD|PASSWD|SECRET|(API|ACCESS)_?KEY(_ID)?)$/i;
/** Fields that name something which the manifest expects to find in the cluster. */
const OUTSIDE: [field: string, key: string, kind: string][] = [
  ['persistentVolumeClaim', 'claimName', 'PersistentVolumeClaim'],
  ['configMap', 'name', 'ConfigMap'],
  ['configMapRef', 'name', 'ConfigMap'],
  ['secret', 'secretName', 'Secret'],
  ['secretRef', 'name', 'Secret'],
  ['secretKeyRef', 'name', 'Secret'],
  ['imagePullSecrets', 'name', 'Secret'],
];

/** Takes the variables that hold secrets out of the containers, and gives their names. */
function extractSecrets(objects: KubeObject[], input: Input, draft: Draft): string[] {
  const names = new Set<string>();
  const isSecret = (entry: unknown): entry is Mapping =>
    isMapping(entry) &&
    Boolean(entry.value) &&
    (SECRET_NAME.test(String(entry.name)) || isCredential(String(entry.value)));
  for (const container of mappingsIn(objects)) {
    if (!Array.isArray(container.env)) continue;
    for (const { name } of container.env.filter(isSecret)) names.add(String(name));
    container.env = container.env.filter((entry) => !isSecret(entry));
  }
  for (const name of names) {
    const id = SECRET_PREFIX + name;
    draft.secrets[name] = { env: name, secretsManager: id };
    input.note(`moved ${name} from env to \`secrets\`: export it, or for eks store it in Secrets Manager as ${id}`);
  }
  return [...names];
}

/** The variables that something like envsubst had to fill, and whether an image is a placeholder of another kind. */
function blanksIn(objects: KubeObject[], input: Input): { vars?: Mapping; image?: string } {
  const needed = new Map<string, string>();
  const others = new Set<string>();
  let image: string | undefined;
  mapLeaves(objects, (leaf, path) => {
    if (typeof leaf !== 'string') return;
    const found = [...leaf.matchAll(VARIABLE)];
    for (const [whole, braced, bare] of found) {
      const name = braced ?? bare ?? '';
      // Kubernetes gives `value: $NAME` to the program as it stands, so it was meant to be filled.
      const isBlank = !isFreeText(path) || (path.at(-1) === 'value' && whole === leaf);
      if (!isBlank) others.add(name);
      else if (!needed.has(name)) needed.set(name, `the value of ${name}, used for ${path.at(-1)}`);
    }
    if (path.at(-1) === 'image' && !isFreeText(path) && !found.length && !IMAGE.test(leaf))
      image = fillIn("the job's image");
  });
  const left = [...others].filter((name) => !needed.has(name));
  if (left.length) input.note(`left as written: $${left.join(', $')}. Add to \`vars\` any that envsubst used to fill`);
  return {
    image,
    vars: needed.size ? Object.fromEntries([...needed].map(([name, what]) => [name, fillIn(what)])) : undefined,
  };
}

function noteOutsideReferences(objects: KubeObject[], input: Input): void {
  const missing = new Set<string>();
  for (const mapping of mappingsIn(objects)) {
    for (const [field, key, kind] of OUTSIDE) {
      for (const name of [mapping[field]].flat().map((reference) => valueAt(reference, [key]))) {
        if (name && !objects.some((object) => object.kind === kind && object.metadata?.name === name))
          missing.add(`${kind} ${name}`);
      }
    }
  }
  if (missing.size) {
    input.note(
      `refers to ${[...missing].join(', ')}, which a new namespace lacks: set \`namespace\`, or use \`storage\`, \`secrets\` and \`registries\``,
    );
  }
}

function isKept(object: KubeObject, input: Input): boolean {
  const why =
    object.kind === 'Secret'
      ? 'name its values under `secrets`'
      : object.kind === 'Namespace' || companionProblems([object]).length
        ? 'it is cluster-wide, so a trial cannot own it'
        : undefined;
  if (why) input.note(`dropped ${object.kind} ${object.metadata?.name}: ${why}`);
  return !why;
}

/** Each job in a Kubernetes manifest becomes an experiment that holds it, with the file's other objects. */
export function importManifest(input: Input, draft: Draft): void {
  const all = (input.value as KubeObject[]).map((object) => ({ ...object, metadata: { ...object.metadata } }));
  for (const object of all) modernize(object, input);
  const jobs = all.filter(kindOf);
  if (!jobs.length) {
    const kinds = [...new Set(all.map(({ kind }) => kind))].join(', ');
    throw new InputError(
      `${input.file} holds ${kinds}, and no Job, JobSet, PyTorchJob, TFJob, MPIJob, TrainJob or Volcano Job.`,
    );
  }
  const companions = all.filter((object) => !kindOf(object) && isKept(object, input));
  for (const job of jobs) {
    const objects = mapLeaves([...companions, job], (leaf) => leaf) as KubeObject[];
    const { namespace, name = job.metadata.generateName?.replace(/-$/, '') } = job.metadata;
    if (namespace && !namespace.includes('$')) draft.settings.namespace ??= namespace;
    if (namespace) input.note("dropped metadata.namespace: the config's `namespace` decides");
    for (const object of objects) delete object.metadata.namespace;
    const secrets = extractSecrets(objects, input, draft);
    const [instanceType] = manifestNeeds(objects).instanceTypes ?? [];
    // The ml.* types are SageMaker HyperPod's, which EC2 cannot start.
    if (instanceType && !instanceType.startsWith('ml.')) draft.cluster ??= { nodes: {} };
    noteOutsideReferences(objects, input);
    draft.experiments.push({
      name: name?.includes('$') ? undefined : name,
      ...blanksIn(objects, input),
      nodes: instanceType && !instanceType.includes('$') ? { instanceType } : undefined,
      secrets: secrets.length ? secrets : undefined,
      metrics: metricsFor(job, input),
      manifest: objects.length > 1 ? objects : objects[0],
    });
  }
  input.note(
    'each trial renames the job, and turns off the reruns that its operator makes by default; retries written here are kept and counted',
  );
}
