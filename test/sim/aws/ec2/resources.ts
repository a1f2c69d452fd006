import { awsError } from '../errors.ts';
import { checkTags, filterBy, page, tagMap } from '../requests.ts';

const NOT_FOUND = {
  vpc: 'InvalidVpcID.NotFound',
  subnet: 'InvalidSubnetID.NotFound',
  'vpc-endpoint': 'InvalidVpcEndpointId.NotFound',
  'security-group': 'InvalidGroup.NotFound',
  'network-interface': 'InvalidNetworkInterfaceID.NotFound',
  instance: 'InvalidInstanceID.NotFound',
  volume: 'InvalidVolume.NotFound',
  'launch-template': 'InvalidLaunchTemplateId.NotFound',
  'placement-group': 'InvalidPlacementGroup.Unknown',
  'capacity-reservation': 'InvalidCapacityReservationId.NotFound',
  image: 'InvalidAMIID.NotFound',
};

export function need(table, id) {
  const record = table.find(id);
  if (['image', 'capacity-reservation'].includes(table.type) && !/^\w+-([0-9a-f]{8}|[0-9a-f]{17})$/.test(id))
    throw awsError(NOT_FOUND[table.type].replace('NotFound', 'Malformed'), `Invalid id: "${id}"`);
  if (!record) throw awsError(NOT_FOUND[table.type], `The ${table.type} '${id}' does not exist`);
  return record;
}

/** A Describe call. An empty list of ids is not sent at all, so it selects everything. */
export function describe(table, input, ids, fields, key, view) {
  if (ids?.length && input.MaxResults !== undefined) {
    throw awsError('InvalidParameterCombination', 'A list of ids cannot be used with the parameter maxResults');
  }
  if (input.MaxResults < 5 && table.type !== 'launch-template') {
    throw awsError('InvalidParameterValue', `Value ( ${input.MaxResults} ) for parameter maxResults is invalid`);
  }
  const test = filterBy(table.aws, input.Filters, fields, `${table.type}s`);
  if (ids?.length) {
    const named = ids.map((id) => need(table, id));
    return { [key]: named.filter(test).map(view) };
  }
  const [found, NextToken] = page(table.aws, table.visible(test), input.NextToken, input.MaxResults);
  return { [key]: found.map(view), NextToken };
}

export const specifiedTags = (specifications = [], type) =>
  tagMap(specifications.filter((entry) => entry.ResourceType === type).flatMap((entry) => entry.Tags ?? []));

/** The tags of a Create call, which may name only the type that it creates. */
export function creationTags({ TagSpecifications = [] }, type) {
  const wrong = TagSpecifications.find((entry) => entry.ResourceType !== type);
  if (wrong) {
    throw awsError(
      'InvalidParameterValue',
      `'${wrong.ResourceType}' is not a valid taggable resource type for this operation`,
    );
  }
  return checkTags(specifiedTags(TagSpecifications, type), 'InvalidParameterValue');
}

function taggable(aws, id) {
  const record = aws.tables.find((table) => table.type in NOT_FOUND && table.find(id))?.get(id);
  if (!record) throw awsError('InvalidID', `The ID '${id}' is not valid`);
  return record;
}

export const operations = {
  CreateTags(aws, { Resources, Tags }) {
    const tags = checkTags(tagMap(Tags), 'InvalidParameterValue');
    for (const record of Resources.map((id) => taggable(aws, id))) Object.assign(record.tags, tags);
    return {};
  },

  DeleteTags(aws, { Resources, Tags = [] }) {
    for (const { tags } of Resources.map((id) => taggable(aws, id))) {
      for (const { Key, Value } of Tags) if (Value === undefined || Value === tags[Key]) delete tags[Key];
    }
    return {};
  },
};
