import type { KubeObject } from '../jobs/objects.ts';
import type { MetricSpec } from '../metrics/spec.ts';

export type TargetName = 'eks' | 'kubernetes' | 'local';
export type Scalar = string | number | boolean;

/** A config with every default, parameter and matrix resolved. Plain JSON, saved once when a run starts. */
export interface Plan {
  name: string;
  target: TargetName;
  trigger: string;
  region?: string;
  /** The user's namespace. Absent: one per run. */
  namespace?: string;
  schedule?: string;
  params: Record<string, Scalar>;
  /** How many trials share a pool's nodes at once. */
  parallel: number;
  limits: { maxCost: number; maxSeconds: number; capacityWaitSeconds: number };
  cluster: {
    version?: string;
    keepWarmSeconds?: number;
    /** Whether missing add-ons may be installed: always on eks, only when asked on kubernetes. */
    installAddons: boolean;
    /** Of the control plane. The preflight fills this in, and the system node. */
    price?: Price;
    systemNode?: InstanceType;
    /** How much dearer than us-east-1 the region is, for all but instances and the control plane. Also the preflight's. */
    priceLevel?: number;
  };
  /** For closed networks. */
  mirror: { downloads?: string; helperImage?: string; stagingImage?: string };
  storage: Storage[];
  sources: Source[];
  secrets: Secret[];
  /** The CLI's variables that any declared secret reads, used or not. A local job inherits none of them. */
  secretVariables?: string[];
  registries: Registry[];
  addons: Addon[];
  /** Targets local and kubernetes have exactly one. */
  pools: Pool[];
  cases: Case[];
  /** In running order within each pool. */
  trials: Trial[];
  /** Things that the user should know, such as settings that this target ignores. */
  notes: string[];
}

export interface Price {
  usdPerHour: number;
  date: string;
  source: 'catalogue' | 'live' | 'config';
}

export interface InstanceType {
  name: string;
  arch: 'x86_64' | 'arm64';
  vcpus: number;
  memoryMiB: number;
  /** On a managed node group with the default CNI settings. */
  maxPods?: number;
  accelerator?: { kind: 'nvidia' | 'neuron'; model: string; count: number };
  networkCards: number;
  efaInterfaces: number;
  instanceStorageGB: number;
  /** On demand. */
  price?: Price;
}

export type Capacity = { type: 'on-demand' | 'spot' } | { type: 'reservation' | 'block'; id: string };

export interface Pool {
  /** A DNS label of at most 24 characters, unique in the run. */
  id: string;
  /** The largest node count of its cases. */
  count: number;
  /** On eks only. */
  nodes?: PoolNodes;
  /** Pools that must be released before this one starts, because of quota. They come earlier in the list. */
  after: string[];
}

export interface PoolNodes {
  instanceType: string;
  /** Absent while the type is neither in the catalogue nor looked up. Always present after the preflight. */
  hardware?: InstanceType;
  /** The config's own price for one node. It is also `hardware.price`, once that is known. */
  price?: Price;
  capacity: Capacity;
  /** Zones to try, in order. Empty means any, until the preflight fills it in. */
  zones: string[];
  efa: boolean;
  placementGroup: boolean;
  ami?: string;
  diskGiB: number;
}

export interface Case {
  /** Unique in the run, and safe in a path. */
  id: string;
  experiment: string;
  /** The matrix values; an object is given by its `name`. */
  params: Record<string, Scalar>;
  pool: string;
  /** Absent on local. */
  instanceType?: string;
  nodeCount: number;
  job: Job;
  services: Service[];
  /** Names in `Plan.secrets` that the job and its services may see. */
  secrets: string[];
  /** A name in `Plan.storage`. */
  storage?: string;
  cache: 'cold' | 'warm';
  /** The extended resource that `gpus` counts. */
  gpuResource: 'nvidia.com/gpu' | 'aws.amazon.com/neuron';
  /** EFA devices for each compute pod; 0 withholds them. */
  efaDevices: number;
  timeouts: { runSeconds?: number; startSeconds: number; stallSeconds: number };
  metrics: MetricSpec[];
  /** The rules whose `where` matches this case. */
  expect: Expectation[];
}

export type KindName = 'job' | 'pytorchjob' | 'tfjob' | 'mpijob' | 'trainjob' | 'volcano' | 'jobset';

export interface Job {
  kind: KindName;
  /** The lead role first. For a user's manifest they are read from it, and only describe it. */
  roles: Role[];
  /** Completions, for kind job. */
  tasks?: number;
  cleanPodPolicy?: 'None' | 'Running' | 'All';
  volcano?: VolcanoOptions;
  /** The user's own objects with `vars` filled in, and what `env` adds to them. */
  manifest?: { objects: KubeObject[]; env: Record<string, string> };
}

export interface Workload {
  image?: string;
  /** A string goes to `sh -c`; a list does not; none runs the image's entrypoint. */
  command?: string | string[];
  env: Record<string, string>;
  gpus: number;
  /** Kubernetes quantities. */
  resources: { cpu?: string; memory?: string };
}

/**
 * Kinds job and trainjob: worker. pytorchjob: master, worker. tfjob: chief, worker, ps, evaluator.
 * mpijob: launcher, worker. volcano and jobset: the user's names. A role with no replicas is left out.
 */
export interface Role extends Workload {
  name: string;
  replicas: number;
  restartPolicy: 'Never' | 'OnFailure';
  /** It has no accelerators and ends before other roles start, as a dataset's initializer does. */
  prepares?: boolean;
}

export interface VolcanoPolicy {
  event: string;
  action: string;
  /** The role that it applies to. Absent: the whole job. */
  role?: string;
}

export interface VolcanoOptions {
  minAvailable?: number;
  queue?: string;
  plugins: Record<string, string[]>;
  policies: VolcanoPolicy[];
}

export interface HelmChart {
  repo?: string;
  /** A name in `repo`, or a URL (`oci://` or an archive). */
  chart: string;
  version?: string;
  values: Record<string, unknown>;
}

/** The job finds it through `<NAME>_HOST` and `<NAME>_PORT`. */
export type Service = { name: string; port?: number } & (
  | ({ type: 'container'; ready?: string } & Workload)
  | { type: 'helm'; helm: HelmChart; host?: string }
  | { type: 'manifest'; objects: KubeObject[]; host?: string }
);

export interface Trial {
  /** Unique in the run, and safe in a path. */
  id: string;
  /** Its position in `Plan.trials`. */
  index: number;
  case: string;
  repeat: number;
  warmup: boolean;
}

export interface Expectation {
  metric: string;
  min?: number;
  max?: number;
  /** A fraction: 0.05 for 5%. */
  maxRegression?: number;
}

export type Storage = { name: string; mountPath: string } & (
  | { type: 'fsx' | 'efs'; dataset?: string; existing?: string; datasetBytes?: number; datasetFiles?: number }
  | { type: 's3'; dataset: string }
  | { type: 'claim'; claim: string }
  | { type: 'folder'; path: string }
);

/** `into` is a subfolder of the working directory, or '' for the directory itself. `path` is relative to the config. */
export type Source = { into: string } & (
  | { type: 'folder'; path: string }
  | { type: 's3'; url: string }
  | { type: 'git'; url: string; ref?: string; token?: string }
);

/** A reference, never a value. `variables` maps each environment variable to a key of the secret, or null for all of it. */
export type Secret = { name: string; variables: Record<string, string | null> } & (
  | { from: 'secretsManager'; id: string }
  | { from: 'env'; variable: string }
  | { from: 'existing'; secret: string; namespace?: string }
);

/** Credentials for private images. `password` names a secret. */
export interface Registry {
  server: string;
  username: string;
  password: string;
}

export type Addon = { name: string } & (
  | { type: 'builtin' }
  | { type: 'helm'; helm: HelmChart; namespace?: string }
  | { type: 'manifest'; url: string; sha256: string }
);
