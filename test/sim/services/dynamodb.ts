import { awsError } from '../aws/errors.ts';

const MAX_ITEM_BYTES = 400 * 1024;
const MAX_PAGE_BYTES = 2 ** 20;
const MAX_KEY_BYTES = [2048, 1024];

const invalid = (message) => awsError('ValidationException', message, 400);
const bytesOf = (item) =>
  Object.entries(item).reduce((bytes, [name, { S }]) => bytes + Buffer.byteLength(name) + Buffer.byteLength(S), 0);

function refuseOthers(fields) {
  if (Object.keys(fields).length > 0) throw new TypeError(`The simulated DynamoDB has no ${Object.keys(fields)}`);
}

/** Tables of string attributes, with a partition key and a sort key. There is no Scan. */
export function dynamoDbService({ pageSize = Infinity }) {
  const tables = new Map();

  function tableOf(name) {
    if (!tables.has(name)) throw awsError('ResourceNotFoundException', 'Requested resource not found', 400);
    return tables.get(name);
  }

  function PutItem({ TableName, Item, ...others }) {
    refuseOthers(others);
    const { keys, partitions } = tableOf(TableName);
    const [partition, sort] = keys.map((key, place) => {
      const bytes = Buffer.byteLength(Item[key]?.S ?? '');
      if (bytes < 1 || bytes > MAX_KEY_BYTES[place]) throw invalid(`The key ${key} is missing, empty or too long`);
      return Item[key].S;
    });
    if (bytesOf(Item) > MAX_ITEM_BYTES) throw invalid('Item size has exceeded the maximum allowed size');
    if (!partitions.has(partition)) partitions.set(partition, new Map());
    partitions.get(partition).set(sort, Item);
  }

  function Query({ TableName, KeyConditionExpression, ExpressionAttributeValues, ...paging }) {
    const { ScanIndexForward = true, Limit = Infinity, ExclusiveStartKey, ConsistentRead: _, ...others } = paging;
    refuseOthers(others);
    const { keys, partitions } = tableOf(TableName);
    const [, key, placeholder, sortKey, below] = /^(\w+) = (:\w+)(?: AND (\w+) < (:\w+))?$/.exec(
      KeyConditionExpression,
    );
    if (sortKey && sortKey !== keys[1]) throw invalid(`Query condition missed key schema element: ${keys[1]}`);
    if (key !== keys[0]) throw invalid(`Query condition missed key schema element: ${keys[0]}`);
    if (!(Limit >= 1)) throw invalid('Limit must be greater than or equal to 1');
    const partition = partitions.get(ExpressionAttributeValues[placeholder].S) ?? new Map();
    const order = [...partition.keys()].filter((id) => !below || id < ExpressionAttributeValues[below].S).sort();
    if (!ScanIndexForward) order.reverse();
    const rest = order.slice(ExclusiveStartKey ? order.indexOf(ExclusiveStartKey[keys[1]].S) + 1 : 0);
    const limit = Math.min(Limit, pageSize);
    const Items = [];
    for (let bytes = 0; Items.length < Math.min(limit, rest.length) && bytes < MAX_PAGE_BYTES; ) {
      Items.push(partition.get(rest[Items.length]));
      bytes += bytesOf(Items.at(-1));
    }
    service.itemsRead += Items.length;
    const cut = Items.length === limit || Items.length < rest.length;
    const LastEvaluatedKey = cut ? Object.fromEntries(keys.map((name) => [name, Items.at(-1)[name]])) : undefined;
    return { Items, Count: Items.length, LastEvaluatedKey };
  }

  const service = {
    itemsRead: 0,
    createTable: (name, keys) => tables.set(name, { keys, partitions: new Map() }),
    items: (name) => [...tableOf(name).partitions.values()].flatMap((partition) => [...partition.values()]),
    empty: (name) => tableOf(name).partitions.clear(),
    operations: { PutItem, Query },
  };
  return service;
}
