import { EventEmitter } from 'node:events';
import { secondsOf } from './model.ts';

/** The resources of one type. The API sees a new one only after `visibilityMs`; AWS's own machinery sees it at once. */
class Table extends Map {
  constructor(aws, type) {
    super();
    this.aws = aws;
    this.type = type;
    this.past = new Map();
  }

  add(record) {
    const now = this.aws.clock.now();
    const stored = { tags: {}, createdAt: now, visibleAt: now + this.aws.settings.visibilityMs, ...record };
    stored.serial = ++this.aws.serial;
    this.set(stored.id, stored);
    this.past.set(stored.id, stored).set(stored.name, stored);
    return stored;
  }

  /** The latest record of an id or a name, deleted or not. */
  ever(key) {
    return key === undefined ? undefined : this.past.get(key);
  }

  all(test = () => true) {
    return [...this.values()].filter(test);
  }

  visible(test = () => true) {
    const now = this.aws.clock.now();
    return this.all((record) => record.visibleAt <= now && test(record));
  }

  find(id) {
    const record = this.get(id);
    return record && record.visibleAt <= this.aws.clock.now() ? record : undefined;
  }

  /** False for a record that was deleted, also if another has taken its name. */
  holds(record) {
    return this.get(record.id) === record;
  }
}

const TABLES = {
  vpcs: 'vpc',
  subnets: 'subnet',
  endpoints: 'vpc-endpoint',
  securityGroups: 'security-group',
  interfaces: 'network-interface',
  instances: 'instance',
  volumes: 'volume',
  templates: 'launch-template',
  placementGroups: 'placement-group',
  reservations: 'capacity-reservation',
  images: 'image',
  scalingGroups: 'auto-scaling-group',
  clusters: 'cluster',
  accessEntries: 'access-entry',
  nodeGroups: 'nodegroup',
  addons: 'addon',
  podIdentities: 'pod-identity-association',
  lustres: 'fsx',
  associations: 'fsx-association',
  fileSystems: 'efs',
  mountTargets: 'efs-mount-target',
  classicBalancers: 'classic-load-balancer',
  balancers: 'load-balancer',
  targetGroups: 'target-group',
  logGroups: 'log-group',
};

/** One region of one account. */
export function createState({ clock, model, region = 'us-east-1', account = '111122223333', endpoint, ...settings }) {
  const aws = {
    clock,
    region,
    account,
    endpoint,
    seconds: secondsOf(model),
    settings: { pageSize: Infinity, visibilityMs: 0, leakInterfaces: true, storagePrices: 1, ...settings },
    events: new EventEmitter().setMaxListeners(0),
    serial: 0,
    unimplemented: [],
    meters: [],
    failures: [],
    tokens: new Map(),
    keys: new Map(),
    verifiedTokens: new Map(),
    capacity: new Map(),
    launchRefusals: new Map(),
    offerings: new Map(),
    quotas: new Map(),
    prices: new Map(),
    extraTypes: new Map(),
    repositories: new Map(),
    after: (seconds, action) => clock.after(seconds * 1000, action),
    arn: (service, resource) => `arn:aws:${service}:${region}:${account}:${resource}`,
    newId: (prefix) => `${prefix}-0${(++aws.serial).toString(16).padStart(16, '0')}`,
    newUuid: () => `00000000-0000-4000-8000-${(++aws.serial).toString(16).padStart(12, '0')}`,
    /** Uses up one failure that a test ordered. */
    fails(what) {
      const index = aws.failures.indexOf(what);
      if (index >= 0) aws.failures.splice(index, 1);
      return index >= 0;
    },
  };
  aws.tables = Object.entries(TABLES).map(([name, type]) => {
    aws[name] = new Table(aws, type);
    return aws[name];
  });
  return aws;
}

/** Everything that exists, visible yet or not. Terminated instances stay listed by EC2, but are gone. */
export function inventory(aws) {
  return aws.tables
    .flatMap((table) =>
      table
        .all((record) => record.state !== 'terminated')
        .map(({ id, tags, cluster }) => ({ type: table.type, id, tags: { ...tags }, ...(cluster && { cluster }) })),
    )
    .sort((a, b) => (`${a.type} ${a.id}` < `${b.type} ${b.id}` ? -1 : 1));
}
