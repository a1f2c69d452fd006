import { basename, parse } from 'node:path';
import { LIMITS } from '../config/limits.ts';
import { isMapping, type Mapping, valueAt } from '../config/values.ts';
import { InputError } from '../runtime/errors.ts';
import { markRefused, problemsOf } from './check.ts';
import { type Draft, fillIn, Input } from './draft.ts';
import { importEksctl } from './eksctl.ts';
import { importManifest } from './manifest.ts';
import { importPredecessorJob, isPredecessorJob } from './predecessor-jobs.ts';
import { importParams, paramsPath } from './predecessor-params.ts';
import { readDocuments } from './read.ts';
import { writeConfig } from './write.ts';

export interface ImportFile {
  name: string;
  text: string;
}

export interface Imported {
  config: string;
  changes: string[];
  /** What `plan` still says of it: the values to fill in, and whatever the files themselves lack. */
  remaining: string[];
}

const isCluster = (value: unknown): boolean => valueAt(value, ['kind']) === 'ClusterConfig';
const isObject = (value: unknown): boolean =>
  isMapping(value) && typeof value.apiVersion === 'string' && typeof value.kind === 'string';

function importFile(file: string, documents: unknown[], draft: Draft): void {
  const objects = documents.filter((value) => isObject(value) && !isCluster(value));
  if (objects.length) importManifest(new Input(file, objects, draft), draft);
  for (const value of documents.filter((each) => !objects.includes(each) && !paramsPath(each))) {
    const input = new Input(file, value, draft);
    if (isCluster(value)) importEksctl(input, draft);
    else if (isPredecessorJob(value)) importPredecessorJob(input, draft);
    else if (valueAt(value, ['experiments']))
      throw new InputError(`${file} is an eksbench config already. Check it with \`eksbench plan\`.`);
    else {
      throw new InputError(
        `${file} is not an eksctl ClusterConfig, a Kubernetes job manifest, or a params, cluster or job file of the EKS Deep Learning Benchmark Utility.`,
      );
    }
  }
}

function toConfig({ settings, cluster, secrets, experiments, changes }: Draft, fallbackName: string): Mapping {
  const blank = { image: fillIn("your benchmark's image"), command: fillIn("your benchmark's command") };
  const names = new Set<string>();
  const named = (experiments.length ? experiments : [{ name: 'benchmark' }]).map((experiment: Mapping, index) => {
    const wanted = String(experiment.name ?? fallbackName).slice(0, LIMITS.nameLength - 5);
    const name = names.has(wanted) ? `${wanted}-${index + 1}` : wanted;
    names.add(name);
    return { ...experiment, name, ...(!experiment.command && !experiment.manifest && blank) };
  });
  if (cluster && named.some((experiment: Mapping) => !experiment.nodes)) {
    cluster.nodes.instanceType ??= fillIn('an instance type, such as g6.xlarge');
  }
  if (cluster?.nodes.count && experiments.some(({ command, manifest }) => command || manifest)) {
    changes.push(
      `dropped the node count of ${cluster.nodes.count}: each trial gets the fewest nodes that hold its pods`,
    );
    cluster.nodes.count = undefined;
  }
  if (!cluster) changes.push('chose target kubernetes. For eks, set the target and `cluster.nodes.instanceType`');
  const { name = experiments.length === 1 ? named[0]?.name : fallbackName, region, namespace, storage } = settings;
  return {
    name,
    target: cluster ? 'eks' : 'kubernetes',
    region,
    namespace,
    cluster: cluster && Object.keys(cluster.nodes).length ? cluster : undefined,
    storage,
    secrets: Object.keys(secrets).length ? secrets : undefined,
    experiments: named,
  };
}

/**
 * One config from all of the files. A params file names its cluster and job files by S3 URL: each is looked for by
 * its base name among the given files, and then through `beside`.
 */
export async function importFiles(
  files: ImportFile[],
  beside: (file: string, name: string) => Promise<string | undefined>,
): Promise<Imported> {
  const draft: Draft = { settings: {}, secrets: {}, experiments: [], changes: [] };
  const given = files.map(({ name, text }) => ({ name, documents: readDocuments(text, name) }));
  const pending = new Set(given);
  const hasOther = (test: (value: unknown) => boolean): boolean =>
    [...pending].some(({ documents }) => documents.some(test));

  for (const { name, documents } of given) {
    const root = paramsPath(documents[0]);
    if (!root) continue;
    const input = new Input(basename(name), documents[0], draft);
    const references = importParams(input, root, draft);
    const follow = async (url: string | undefined, isReplaced: boolean): Promise<boolean> => {
      if (!url) return isReplaced;
      const wanted = basename(url);
      const match = given.find((file) => basename(file.name) === wanted);
      const text = match || isReplaced ? undefined : await beside(name, wanted);
      const found = match?.documents ?? (text === undefined ? undefined : readDocuments(text, wanted));
      if (match) pending.delete(match);
      if (found) importFile(wanted, found, draft);
      else
        input.note(
          `did not read ${url}: ${isReplaced ? 'another given file takes its place' : 'download it beside this file, and import again'}`,
        );
      return Boolean(found) || isReplaced;
    };
    await follow(references.cluster, hasOther(isCluster));
    for (const { name: experiment, job } of references.experiments) {
      const index = draft.experiments.length;
      if (!(await follow(job, hasOther(isPredecessorJob)))) draft.experiments.push({});
      if (experiment && draft.experiments[index]) draft.experiments[index].name = experiment;
    }
  }
  for (const { name, documents } of pending) importFile(basename(name), documents, draft);

  const whole = toConfig(draft, parse(files[0]?.name ?? 'imported').name);
  const changes = [...new Set(draft.changes)];
  const unmarked = writeConfig(whole, changes);
  const problems = await problemsOf(unmarked);
  const config = writeConfig(markRefused(whole, problems, changes), changes);
  // A mark moves the lines, and changes what is said of its value.
  const left = config === unmarked ? problems : await problemsOf(config);
  const remaining = left.map(({ line, path, message }) => `line ${line}: ${path}: ${message}`);
  return { config, changes, remaining };
}
