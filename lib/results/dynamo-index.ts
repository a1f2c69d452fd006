import { DynamoDBClient, PutItemCommand, paginateQuery } from '@aws-sdk/client-dynamodb';
import pMap from 'p-map';
import { seriesPoints } from '../analysis/series.ts';
import type { AwsClients } from '../runtime/aws.ts';
import type { RunSummary, SeriesPoint } from './record.ts';
import type { RunIndex } from './results.ts';
import { runIdFor } from './run-id.ts';
import { summaryOf } from './summary.ts';
import { ALL_RUNS, PARTITION_KEY, pointsOf, runsNamed, SORT_KEY } from './table.ts';

/** DynamoDB's limit is 400 KB, keys included. */
const LARGEST_DATA = 390_000;
/** A run's id is made before it starts, though perhaps by another clock. AWS refuses one that is further off. */
const CLOCK_SKEW_MS = 15 * 60_000;

/** A point too large for an item keeps its statistics; its raw samples stay in run.json. */
function serialize(value: RunSummary | SeriesPoint): string {
  const whole = JSON.stringify(value);
  if (Buffer.byteLength(whole) <= LARGEST_DATA) return whole;
  return JSON.stringify(value, (field, inner) => (field === 'samples' && Array.isArray(inner) ? [] : inner));
}

export function dynamoIndex(aws: AwsClients, TableName: string): RunIndex {
  const client = aws(DynamoDBClient);

  async function newest<Row extends { startedAt: string }>(
    key: string,
    limit: number,
    before?: string,
  ): Promise<Row[]> {
    const rows: Row[] = [];
    const until = before && runIdFor(Date.parse(before) + CLOCK_SKEW_MS, '');
    const query = {
      TableName,
      KeyConditionExpression: `${PARTITION_KEY} = :key${until ? ` AND ${SORT_KEY} < :until` : ''}`,
      ExpressionAttributeValues: { ':key': { S: key }, ...(until && { ':until': { S: until } }) },
      ScanIndexForward: false,
      ConsistentRead: true,
    };
    // One more than asked for, since the run that `before` refers to is usually the newest.
    for await (const { Items = [] } of paginateQuery({ client, pageSize: Math.min(limit + 1, 1000) }, query)) {
      const page = Items.map(({ data }) => JSON.parse(data?.S ?? '') as Row);
      rows.push(...page.filter(({ startedAt }) => before === undefined || startedAt < before));
      if (rows.length >= limit) break;
    }
    return rows.slice(0, limit);
  }

  return {
    async put(record) {
      const summary = summaryOf(record);
      const items = [
        { key: ALL_RUNS, value: summary },
        { key: runsNamed(record.name), value: summary },
        ...seriesPoints(record).map((value) => ({ key: pointsOf(value.series), value })),
      ];
      const write = ({ key, value }: (typeof items)[number]): Promise<unknown> => {
        const Item = { [PARTITION_KEY]: { S: key }, [SORT_KEY]: { S: record.id }, data: { S: serialize(value) } };
        return client.send(new PutItemCommand({ TableName, Item }));
      };
      await pMap(items, write, { concurrency: 16 });
    },
    runs: ({ name, limit }) => newest<RunSummary>(name === undefined ? ALL_RUNS : runsNamed(name), limit),
    series: ({ series, limit, before }) => newest<SeriesPoint>(pointsOf(series), limit, before),
  };
}
