import { awsError } from '../aws/errors.ts';
import { checkPlaceholders, compile, invalid, scalarOf } from './dynamodb-expression.ts';

const MAX_ITEM_BYTES = 400 * 1024;
const MAX_PAGE_BYTES = 2 ** 20;

function attributeBytes({ S, N, B, L, M }) {
  if (S !== undefined) return Buffer.byteLength(S);
  if (N !== undefined) return 1 + Math.ceil(N.length / 2);
  if (L) return L.reduce((bytes, element) => bytes + 1 + attributeBytes(element), 3);
  if (M) return 3 + Object.keys(M).length + itemBytes(M);
  return B?.length ?? 1;
}

function itemBytes(item) {
  return Object.entries(item).reduce((bytes, [name, value]) => bytes + name.length + attributeBytes(value), 0);
}

/** Tables have a string partition key and sort key, and no secondary index. */
export function dynamoDbService({ pageSize = Infinity }) {
  const tables = new Map();
  /** `itemsRead` counts what queries looked at. `batchLimit`: a batch leaves the requests beyond it unprocessed. */
  const service = { itemsRead: 0, batchLimit: 25 };

  function tableOf(name) {
    if (!tables.has(name)) throw awsError('ResourceNotFoundException', 'Requested resource not found', 400);
    return tables.get(name);
  }

  function idOf({ keys }, item) {
    const values = keys.map((key, place) => {
      const value = item[key]?.S;
      if (!value) throw invalid(`The key ${key} is missing, empty or not a string`);
      if (Buffer.byteLength(value) > [2048, 1024][place]) throw invalid(`The key ${key} is too long`);
      return value;
    });
    return values.join('\0');
  }

  function change(input, key, item) {
    const table = tableOf(input.TableName);
    const id = idOf(table, key);
    checkPlaceholders(input);
    if (item && itemBytes(item) > MAX_ITEM_BYTES) throw invalid('Item size has exceeded the maximum allowed size');
    if (input.ConditionExpression && !compile(input.ConditionExpression, input)(table.items.get(id))) {
      throw awsError('ConditionalCheckFailedException', 'The conditional request failed', 400);
    }
    if (item) table.items.set(id, item);
    else table.items.delete(id);
  }

  function batch(TableName, requests) {
    const keys = requests.map(({ PutRequest, DeleteRequest }) => PutRequest?.Item ?? DeleteRequest.Key);
    if (new Set(keys.map((key) => idOf(tableOf(TableName), key))).size < keys.length) {
      throw invalid('Provided list of item keys contains duplicates');
    }
    for (const [place, { PutRequest }] of requests.slice(0, service.batchLimit).entries()) {
      change({ TableName }, keys[place], PutRequest?.Item);
    }
    return requests.slice(service.batchLimit);
  }

  function query(input) {
    const table = tableOf(input.TableName);
    checkPlaceholders(input);
    if (input.IndexName) throw invalid(`The table does not have the specified index: ${input.IndexName}`);
    if (input.Limit < 1 || input.Limit >= 2 ** 31) throw invalid('Limit must be a positive 32-bit integer');
    const selects = compile(input.KeyConditionExpression, input);
    const direction = input.ScanIndexForward === false ? -1 : 1;
    const sortKey = (item) => Buffer.from(scalarOf(item[table.keys[1]]));
    const order = (a, b) => direction * Buffer.compare(sortKey(a), sortKey(b));
    const rest = [...table.items.values()]
      .filter((item) => selects(item) && (!input.ExclusiveStartKey || order(item, input.ExclusiveStartKey) > 0))
      .sort(order);
    const limit = Math.min(input.Limit ?? Infinity, pageSize);
    const page = [];
    let bytes = 0;
    while (page.length < Math.min(limit, rest.length) && bytes < MAX_PAGE_BYTES) {
      page.push(rest[page.length]);
      bytes += itemBytes(page.at(-1));
    }
    service.itemsRead += page.length;
    const Items = input.FilterExpression ? page.filter(compile(input.FilterExpression, input)) : page;
    const cut = page.length === limit || page.length < rest.length;
    const LastEvaluatedKey = cut ? Object.fromEntries(table.keys.map((key) => [key, page.at(-1)[key]])) : undefined;
    return { Items, Count: Items.length, ScannedCount: page.length, LastEvaluatedKey };
  }

  return Object.assign(service, {
    createTable: (name, keys) => tables.set(name, { keys, items: new Map() }),
    items: (name) => [...tableOf(name).items.values()],
    empty: (name) => tableOf(name).items.clear(),
    operations: {
      PutItem: (input) => change(input, input.Item, input.Item),
      DeleteItem: (input) => change(input, input.Key),
      GetItem: ({ TableName, Key }) => ({ Item: tableOf(TableName).items.get(idOf(tableOf(TableName), Key)) }),
      BatchWriteItem({ RequestItems }) {
        const count = Object.values(RequestItems).flat().length;
        if (count < 1 || count > 25) throw invalid('A batch must have 1 to 25 requests');
        const left = Object.entries(RequestItems).map(([table, requests]) => [table, batch(table, requests)]);
        return { UnprocessedItems: Object.fromEntries(left.filter(([, requests]) => requests.length > 0)) };
      },
      Query: query,
    },
  });
}
