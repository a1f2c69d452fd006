import { mayBeSecret } from '../config/secrecy.ts';
import type { Mapping, Path } from '../config/values.ts';
import { type Draft, fillIn, type Input } from './draft.ts';

/** Older versions have left extended support, so EKS no longer creates them. */
const OLDEST_MINOR_VERSION = 32;
const LEAST_DISK_GIB = 20;
const TYPE_FIELDS: Path[] = [['instanceType'], ['instanceTypes', 0], ['instancesDistribution', 'instanceTypes', 0]];

export function supportedVersion(version: string | undefined, input: Input): string | undefined {
  if (!version || Number(/^1\.(\d+)$/.exec(version)?.[1]) >= OLDEST_MINOR_VERSION) return version;
  input.note(
    `dropped Kubernetes version ${mayBeSecret(version) ? '' : version}: the run gets the version that EKS names as its default`,
  );
  return undefined;
}

function groupPaths(input: Input): Path[] {
  return ['managedNodeGroups', 'nodeGroups'].flatMap((key) => {
    const groups = input.peek(key);
    return Array.isArray(groups) ? groups.map((_, index) => [key, index]) : [];
  });
}

function typeOf(input: Input, group: Path): string | undefined {
  const field = TYPE_FIELDS.find((path) => input.peek(...group, ...path));
  return field && input.text(...group, ...field);
}

function capacityOf(input: Input, group: Path): unknown {
  const id = input.text(...group, 'capacityReservation', 'capacityReservationTarget', 'capacityReservationID');
  const isBlock = input.text(...group, 'instanceMarketOptions', 'marketType') === 'capacity-block';
  if (isBlock) return { block: id ?? fillIn("the capacity block's id, cr-…") };
  if (id) return { reservation: id };
  const onDemand = (field: string): unknown => input.peek(...group, 'instancesDistribution', field);
  const isSpot =
    input.take(...group, 'spot') === true ||
    (onDemand('onDemandPercentageAboveBaseCapacity') === 0 && !onDemand('onDemandBaseCapacity'));
  return isSpot ? 'spot' : undefined;
}

function nodesOf(input: Input, group: Path, isCurrent: boolean): Mapping {
  const at = (...keys: Path): Path => [...group, ...keys];
  const disk = input.count(...at('volumeSize')) || undefined;
  const isSmall = Number(disk) < LEAST_DISK_GIB;
  if (isSmall) input.note(`raised volumeSize from ${disk} to ${LEAST_DISK_GIB} GiB`);
  const hasAmi = isCurrent && /^ami-[0-9a-f]+$/.test(String(input.peek(...at('ami'))));
  if (hasAmi) input.note('kept ami: it must be built on the EKS AL2023 image');
  else input.drop(at('ami'), 'nodes get the current EKS image for their type');
  if (input.peek(...at('placement', 'groupName')))
    input.drop(at('placement'), 'each run makes a placement group of its own');
  input.drop(at('iam'), "jobs get their AWS access through Pod Identity, narrowed to the run's data");
  for (const key of ['minSize', 'maxSize']) input.drop(at(key), 'a pool has exactly the nodes that its trials need');
  return {
    instanceType: typeOf(input, group),
    count: input.count(...at('desiredCapacity')) || undefined,
    capacity: capacityOf(input, group),
    zones: input.take(...at('availabilityZones')),
    efa: input.take(...at('efaEnabled')),
    placementGroup: input.peek(...at('placement', 'groupName')) ? true : undefined,
    ami: hasAmi ? input.text(...at('ami')) : undefined,
    diskGiB: isSmall ? LEAST_DISK_GIB : disk,
  };
}

/** An eksctl ClusterConfig, of today's v1alpha5 or the predecessor's v1alpha4. */
export function importEksctl(input: Input, draft: Draft): void {
  const isCurrent = !/v1alpha[1-4]$/.test(input.text('apiVersion') ?? '');
  input.take('kind');
  for (const key of ['name', 'region']) {
    if (draft.settings[key]) input.drop(['metadata', key], 'the parameters override it');
    else draft.settings[key] = input.text('metadata', key);
  }
  const groups = groupPaths(input);
  const isAccelerated = (group: Path): boolean => /^(p\d|gr?\d|trn|inf)/.test(typeOf(input, group) ?? '');
  const isSystem = (group: Path): boolean => /sys|core|infra/i.test(String(input.peek(...group, 'name')));
  const chosen = groups.find(isAccelerated) ?? groups.find((group) => !isSystem(group)) ?? groups[0];
  for (const group of groups) {
    const name = input.text(...group, 'name') ?? group.join('.');
    if (group === chosen) continue;
    input.take(...group);
    input.note(
      `dropped node group ${name} (${typeOf(input, group) ?? 'no type'}): eksbench runs its own system node, and an experiment can name another type under \`nodes\``,
    );
  }
  const nodes = chosen ? nodesOf(input, chosen, isCurrent) : {};
  if (nodes.zones) input.drop(['availabilityZones'], "the control plane uses the deployment's subnets");
  else nodes.zones = input.take('availabilityZones');
  input.drop(['vpc'], 'the VPC is a setting of the deployment');
  input.drop(['addons'], 'add-ons are inferred from the jobs; list any others under `addons`');
  draft.cluster = {
    version: supportedVersion(input.text('metadata', 'version'), input),
    nodes: { ...nodes, ...draft.cluster?.nodes },
  };
  input.dropRest();
}
