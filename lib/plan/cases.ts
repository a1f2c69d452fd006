import { LIMITS } from '../config/limits.ts';
import { ACCELERATORS } from '../jobs/placement.ts';
import type { Planning, Variant } from './context.ts';
import { uniqueIds } from './ids.ts';
import { planJob, planManifestJob } from './job.ts';
import { manifestNeeds } from './manifest-needs.ts';
import { manifestRequests } from './manifest-requests.ts';
import { tooManyTrials } from './matrix.ts';
import { planMeasures } from './measures.ts';
import { chooseNodes, type NodeChoice } from './nodes.ts';
import type { Case } from './plan.ts';
import { checkCaseSecrets } from './secrets.ts';
import { planServices } from './services.ts';
import { sizeCase } from './sizing.ts';
import { chooseStorage } from './storage.ts';

const LONGEST_CASE_ID = 56;
/** A problem with one of these keys does not make the job or its size unknown. */
const APART_FROM_JOB = /^(name|description|metrics|expect|secrets|storage|cache|warmup|repeat|\w*timeout)$/i;

/** A case, with what its pool and trials are made from. Its `id` and `pool` are filled in last. */
export interface CaseDraft {
  case: Case;
  nodes: NodeChoice;
  wantsEfaNodes: boolean;
  warmup: number;
  repeat: number;
}

function noteIgnored({ value }: Variant, { target, notes, config }: Planning): void {
  const ignore = (keys: string[]): void => {
    if (keys.length) notes.add(`${value.name}: target ${target} ignores ${keys.join(', ')}.`);
  };
  if (target === 'local') {
    const workloads = [value, ...Object.values(value.roles ?? {}), ...Object.values(value.services)];
    const unused = (['image', 'gpus', 'resources'] as const).filter((key) => workloads.some((each) => each?.[key]));
    ignore([
      ...unused,
      ...(value.nodes || config.value.cluster?.nodes ? ['nodes'] : []),
      ...(value.efa ? ['efa'] : []),
    ]);
  } else if (target === 'kubernetes') {
    ignore(
      Object.keys(value.nodes ?? {})
        .filter((key) => !/^(instanceType|count)$/.test(key))
        .map((key) => `nodes.${key}`),
    );
  }
}

async function planCase(variant: Variant, planning: Planning): Promise<CaseDraft | undefined> {
  const { value: experiment, place, broken } = variant;
  const storage = chooseStorage(variant, planning);
  const secrets = checkCaseSecrets(variant, planning);
  if ([...broken].some((key) => !APART_FROM_JOB.test(key))) {
    planMeasures(variant, undefined);
    return undefined;
  }
  const ownJob = experiment.manifest ? await planManifestJob(experiment.manifest, variant, planning) : undefined;
  if (experiment.manifest && !ownJob) {
    planMeasures(variant, undefined);
    return undefined;
  }
  const objects = ownJob?.manifest?.objects;
  const needs = objects && { ...manifestNeeds(objects), ...manifestRequests(ownJob, objects) };
  const nodes = chooseNodes(variant, needs, planning);
  const job = ownJob ?? planJob(variant, nodes.hardware?.accelerator?.count ?? 0, planning);
  const services = await planServices(variant, planning);
  const { nodeCount, efaDevices, wantsEfaNodes } = sizeCase(variant, job, services, nodes, needs, planning);
  noteIgnored(variant, planning);
  if (experiment.cache === 'cold' && planning.target !== 'eks') {
    planning.notes.add(`${experiment.name}: only target eks drops the page cache, so these trials may read from it.`);
  }
  if (experiment.timeout && experiment.timeout > (planning.config.value.limits.maxDuration ?? Infinity)) {
    planning.notes.add(`${experiment.name}: limits.maxDuration ends the run before this timeout does.`);
  }
  const isNeuron = needs?.devices.includes(ACCELERATORS.neuron) || nodes.hardware?.accelerator?.kind === 'neuron';
  planning.config.budget.spend(JSON.stringify(job.roles).length, place);
  return {
    case: {
      id: '',
      experiment: experiment.name,
      params: variant.params,
      pool: '',
      instanceType: nodes.instanceType,
      nodeCount,
      job,
      services,
      secrets,
      storage,
      cache: planning.target === 'eks' ? (experiment.cache ?? (storage ? 'cold' : 'warm')) : 'warm',
      gpuResource: isNeuron ? 'aws.amazon.com/neuron' : 'nvidia.com/gpu',
      efaDevices,
      timeouts: {
        runSeconds: experiment.timeout,
        startSeconds: experiment.startTimeout,
        stallSeconds: experiment.stallTimeout,
      },
      ...planMeasures(variant, job),
    },
    nodes,
    wantsEfaNodes,
    warmup: experiment.warmup,
    repeat: experiment.repeat,
  };
}

function isSelected({ value: { when }, broken }: Variant, { target, trigger }: Planning): boolean {
  const triggers = when.trigger?.map((name) => name.toLowerCase());
  return (
    !broken.has('when') &&
    (when.target?.includes(target) ?? true) &&
    (triggers?.includes(trigger.toLowerCase()) ?? true)
  );
}

/** The cases that `when` selects. */
export async function planCases(variants: Variant[], planning: Planning): Promise<CaseDraft[]> {
  const { config, target, trigger } = planning;
  const selected = variants.filter((variant) => isSelected(variant, planning));
  if (!selected.length && !config.place.file.problems.any) {
    const rules = new Set(
      variants.map(
        ({ value: { name, when } }) =>
          `${name} runs for trigger ${when.trigger?.join(' or ') ?? 'any'} on target ${when.target?.join(' or ') ?? 'any'}`,
      ),
    );
    config.place
      .at('experiments')
      .refuse(
        `\`when\` selects no experiment for trigger ${trigger} on target ${target}: ${[...rules].slice(0, 10).join('; ')}. Use --trigger or --target.`,
      );
  }
  let trials = 0;
  for (const { value, place } of selected) {
    trials += value.warmup + value.repeat;
    if (trials > LIMITS.trials) tooManyTrials(place.at('repeat'), trials);
  }
  const drafts: CaseDraft[] = [];
  for (const variant of selected) {
    const draft = await planCase(variant, planning);
    if (draft) drafts.push(draft);
  }
  const names = drafts.map(({ case: { experiment, params } }) => ({
    text: [experiment, ...Object.values(params)].join('-'),
    identity: JSON.stringify([experiment, params]),
  }));
  for (const [index, id] of uniqueIds(names, LONGEST_CASE_ID).entries()) (drafts[index] as CaseDraft).case.id = id;
  return drafts;
}
