import { operations as autoScaling } from './auto-scaling.ts';
import { bill } from './bill.ts';
import { addImage, addReservation, operations as capacity } from './ec2/capacity.ts';
import { operations as instanceTypes, typeFromRow } from './ec2/instance-types.ts';
import { operations as instances, isUp, terminate } from './ec2/instances.ts';
import { operations as interfaces } from './ec2/interfaces.ts';
import { addNetwork, operations as network, plantGuardDuty } from './ec2/network.ts';
import { operations as tagging } from './ec2/resources.ts';
import { operations as securityGroups } from './ec2/security-groups.ts';
import { operations as templates } from './ec2/templates.ts';
import { operations as volumes } from './ec2/volumes.ts';
import { addEcrImage, operations as ecr } from './ecr.ts';
import { operations as efs } from './efs.ts';
import { operations as access, admits, podIdentity } from './eks/access.ts';
import { operations as addons } from './eks/addons.ts';
import { operations as clusters, updateCluster } from './eks/clusters.ts';
import { operations as nodeGroups } from './eks/node-groups.ts';
import { notImplemented } from './errors.ts';
import { operations as fsx } from './fsx.ts';
import { classicOperations, operations as loadBalancing } from './load-balancing.ts';
import { operations as logs } from './logs.ts';
import { fileSystem, mountProblem } from './mounts.ts';
import { addFileSystem, plantCluster, plantLoadBalancer, plantVolume } from './plant.ts';
import { operations as pricing } from './pricing.ts';
import { operations as quotas } from './service-quotas.ts';
import { createState, inventory } from './state.ts';
import { authenticate, credentials, operations as sts } from './sts.ts';

const SERVICES = {
  EKS: { ...clusters, ...access, ...nodeGroups, ...addons },
  EC2: {
    ...instanceTypes,
    ...network,
    ...securityGroups,
    ...interfaces,
    ...instances,
    ...volumes,
    ...templates,
    ...capacity,
    ...tagging,
  },
  'Auto Scaling': autoScaling,
  FSx: fsx,
  EFS: efs,
  'Elastic Load Balancing': classicOperations,
  'Elastic Load Balancing v2': loadBalancing,
  'CloudWatch Logs': logs,
  ECR: ecr,
  'Service Quotas': quotas,
  Pricing: pricing,
  STS: sts,
};

/** What a test can see and do that no API offers. Each takes the state first. */
const CONTROLS = {
  admits,
  authenticate,
  credentials,
  podIdentity,
  fileSystem,
  mountProblem,
  inventory,
  bill,
  addNetwork,
  addReservation,
  addImage,
  addEcrImage,
  addFileSystem,
  updateCluster,
  plantCluster,
  plantLoadBalancer,
  plantVolume,
  plantGuardDuty,
  on: (aws, event, listener) => aws.events.on(event, listener),
  clusterAt: (aws, server) => aws.clusters.all((cluster) => cluster.endpoint === server).at(-1)?.id,
  roleOfKey: (aws, accessKeyId) => aws.keys.get(accessKeyId),
  /** How many instances of the type a zone can hold. The zone `*` stands for each one that has no figure of its own. */
  setCapacity: (aws, type, zone, count) => aws.capacity.set(`${type} ${zone}`, count),
  /** Auto Scaling's next launches of the type end in an activity with this message, `Failed` or `Cancelled`. */
  refuseLaunches: (aws, type, refusal) =>
    aws.launchRefusals.set(type, { status: 'Failed', times: Infinity, ...refusal }),
  setOfferings: (aws, type, zones) => aws.offerings.set(type, zones),
  setQuota: (aws, code, value) => aws.quotas.set(code, value),
  setPrice: (aws, type, usdPerHour) => aws.prices.set(type, usdPerHour),
  addInstanceType: (aws, row) => aws.extraTypes.set(row[0], typeFromRow(row)),
  /** The next `cluster`, `fsx`, `association`, `addon` or `node-join` fails. */
  failNext: (aws, what) => aws.failures.push(what),
  interrupt: (aws, id) => terminate(aws, aws.instances.get(id), { reason: 'Server.SpotInstanceTermination' }),
  instances: (aws) =>
    aws.instances.all().map((it) => ({
      id: it.id,
      instanceType: it.type.name,
      gpu: it.meter.gpu,
      zone: it.zone,
      cluster: it.cluster,
      market: it.market,
      state: isUp(it) ? 'running' : it.state,
      launchedAt: it.createdAt,
      endedAt: it.endedAt,
      node: it.node,
      template: it.data,
      tags: it.tags,
    })),
};

function serve(aws, serviceId, operations) {
  const missing = (name) => () => {
    throw notImplemented(aws, `${serviceId} ${name}`);
  };
  return new Proxy(operations, {
    get(_, name) {
      if (typeof name !== 'string' || !/^[A-Z]/.test(name)) return undefined;
      const operation = operations[name] ?? missing(name);
      return (input = {}, caller = {}) => operation(aws, input, caller);
    },
  });
}

/** The services of one account and region that moto cannot stand in for, keyed by the SDK's service id. */
export function computeServices({ network: given, ...options }) {
  const aws = createState(options);
  aws.network = addNetwork(aws, given);
  return {
    services: Object.fromEntries(Object.entries(SERVICES).map(([id, operations]) => [id, serve(aws, id, operations)])),
    ...Object.fromEntries(Object.entries(CONTROLS).map(([name, control]) => [name, control.bind(undefined, aws)])),
    network: aws.network,
    seconds: aws.seconds,
    settings: aws.settings,
    unimplemented: aws.unimplemented,
    state: aws,
  };
}
