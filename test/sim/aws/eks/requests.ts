import { awsError } from '../errors.ts';
import { checkTags, once, page } from '../requests.ts';

export const invalidParameter = (message) => awsError('InvalidParameterException', message);
export const invalidRequest = (message) => awsError('InvalidRequestException', message);
export const inUse = (message) => awsError('ResourceInUseException', message, 409);

export function need(table, id) {
  const record = table.get(id);
  if (!record) throw awsError('ResourceNotFoundException', `No ${table.type} found for name: ${id}.`, 404);
  return record;
}

/** Something that belongs to a cluster. */
export function needChild(aws, table, clusterName, name) {
  need(aws.clusters, clusterName);
  return need(table, `${clusterName}/${name}`);
}

export function needActive(aws, name, refuse = invalidRequest) {
  const cluster = need(aws.clusters, name);
  if (!['ACTIVE', 'UPDATING'].includes(cluster.status)) throw refuse(`Cluster '${name}' is not in ACTIVE status`);
  return cluster;
}

export function eksTags(tags) {
  const odd = Object.entries(tags ?? {}).find((pair) => !/^[\p{L}\p{N} +\-=._:/@]*$/u.test(pair.join('')));
  if (odd) throw invalidParameter(`The tag ${odd[0]} holds a character that is not allowed`);
  return checkTags(tags, 'InvalidParameterException');
}

export function checkRole(aws, arn) {
  const account = /^arn:aws:iam::(\d{12}):role\/.+/.exec(arn ?? '')?.[1];
  if (!account) throw invalidParameter(`The role ARN ${arn} is not valid`);
  if (account !== aws.account) throw awsError('AccessDeniedException', 'Cross-account pass role is not allowed.', 403);
}

export function idempotent(aws, operation, input, create) {
  const token = input.clientRequestToken;
  if (operation !== 'CreateCluster' && (token?.length < 33 || token?.length > 126)) {
    throw invalidParameter('The client request token parameter must be between 33 and 126 characters');
  }
  return once(aws, operation, token, input, 'InvalidParameterException', create);
}

export function listing(aws, records, { nextToken, maxResults = 100 }, key, view) {
  if (maxResults < 1 || maxResults > 100) throw invalidParameter('maxResults must be between 1 and 100');
  const [found, next] = page(aws, records, nextToken, maxResults);
  return { [key]: found.map(view), nextToken: next };
}

export const childrenOf = (aws, table, clusterName) =>
  need(aws.clusters, clusterName) && table.visible((record) => record.cluster === clusterName);
