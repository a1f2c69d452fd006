import { inferAddons } from '../addons/infer.ts';
import { Problems } from '../config/problems.ts';
import { type Config, readConfig, recordedParams } from '../config/read.ts';
import { planAddons } from './addons.ts';
import { planCases } from './cases.ts';
import type { Planning } from './context.ts';
import { ManifestFiles, type ReadFile } from './manifest-files.ts';
import { expandExperiments } from './matrix.ts';
import type { InstanceType, Plan, TargetName } from './plan.ts';
import { orderTrials, planPools } from './pools.ts';
import { checkSingleSecret, planSecrets } from './secrets.ts';
import { planSources } from './sources.ts';
import { planStorage } from './storage.ts';

export interface LoadOptions {
  /** The config's name in messages. */
  file: string;
  /** Reads a file beside the config. It may refuse a path by throwing an InputError. */
  readFile: ReadFile;
  target?: TargetName;
  trigger: string;
  set?: Record<string, string>;
  /** Live facts, which override the catalogue. */
  instanceTypes?: InstanceType[];
}

const DEFAULT_LIMITS = { maxCost: 500, maxSeconds: 6 * 3600, capacityWaitSeconds: 15 * 60 };

function planLimits({ value: { limits, schedule }, place, broken }: Config): Plan['limits'] {
  if (schedule && limits.maxCost === undefined && !broken.has('limits')) {
    place.at('schedule').report('needs an explicit limits.maxCost, since it spends that much again at every firing.');
  }
  return {
    maxCost: limits.maxCost ?? DEFAULT_LIMITS.maxCost,
    maxSeconds: limits.maxDuration ?? DEFAULT_LIMITS.maxSeconds,
    capacityWaitSeconds: limits.waitForCapacity ?? DEFAULT_LIMITS.capacityWaitSeconds,
  };
}

/** From a config's text to its plan. Throws a ConfigError that lists every problem. */
export async function loadPlan(text: string, options: LoadOptions): Promise<Plan> {
  const problems = new Problems();
  const config = readConfig(text, options.file, options.set ?? {}, problems);
  const { value: settings, place, broken } = config;
  const variants = expandExperiments(config);
  if (broken.has('target') && !options.target) throw problems.error();
  const target = options.target ?? settings.target ?? (config.hasCluster ? 'eks' : 'local');
  const notes = new Set<string>();
  const planning: Planning = {
    config,
    target,
    trigger: options.trigger,
    liveTypes: options.instanceTypes ?? [],
    manifests: new ManifestFiles(options.readFile, config.budget, notes),
    notes,
  };
  if (target !== 'eks' && config.hasCluster) notes.add(`Target ${target} ignores \`cluster\`.`);

  const drafts = await planCases(variants, planning);
  const pools = planPools(drafts, planning);
  for (const { pool, members } of pools) for (const member of members) member.case.pool = pool.id;
  const cases = drafts.map((draft) => draft.case);
  const sources = planSources(planning);
  const registries = target === 'local' ? [] : settings.registries;
  for (const [index, { password }] of settings.registries.entries()) {
    checkSingleSecret(password, place.at('registries', index, 'password'), planning);
  }
  const usedSecrets = new Set([
    ...cases.flatMap(({ secrets }) => secrets),
    ...sources.map((source) => (source.type === 'git' ? source.token : undefined)),
    ...registries.map(({ password }) => password),
  ]);
  const { version, keepWarm } = (target === 'eks' && settings.cluster) || {};
  const plan = {
    name: settings.name,
    target,
    trigger: options.trigger,
    region: settings.region,
    namespace: settings.namespace,
    schedule: settings.schedule,
    params: recordedParams(config),
    parallel: settings.parallel,
    limits: planLimits(config),
    cluster: {
      version,
      keepWarmSeconds: keepWarm || undefined,
      installAddons: target === 'eks' || settings.installAddons,
    },
    mirror: settings.mirror,
    storage: planStorage(cases, planning),
    sources,
    secrets: planSecrets(usedSecrets, planning),
    secretVariables: Object.values(settings.secrets).flatMap(({ env }) => env ?? []),
    registries,
    pools: pools.map(({ pool }) => pool),
    cases,
    trials: orderTrials(pools),
    notes: [],
  };
  const ownAddons = planAddons(planning);
  if (problems.any) throw problems.error();
  // One of the user's own takes the place of the inferred add-on of its name.
  const inferred = inferAddons(plan).filter(({ name }) => !ownAddons.some((own) => own.name === name));
  return { ...plan, addons: [...inferred, ...ownAddons], notes: [...notes] };
}
