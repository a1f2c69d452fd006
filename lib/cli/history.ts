import { groups } from 'd3-array';
import pMap from 'p-map';
import { metricNames, metricOf } from '../analysis/lookup.ts';
import { seriesPoints } from '../analysis/series.ts';
import { renderTrend } from '../report/trend.ts';
import type { RunSummary, SeriesPoint } from '../results/record.ts';
import type { Results } from '../results/results.ts';
import { currentSummaries, readRun } from '../results/runs.ts';
import { InputError } from '../runtime/errors.ts';
import { EXIT, print, printJson, wantsColor } from './output.ts';
import { openResults, type StoreOptions } from './store.ts';

interface Options {
  limit: number;
  metric?: string;
}

/** A config's latest runs, and their points grouped by series, newest first. */
export async function readHistory(
  { index, blobs }: Results,
  name: string,
  options: Options,
): Promise<{ runs: RunSummary[]; series: SeriesPoint[][] }> {
  const runs = await currentSummaries(blobs, await index.runs({ name, limit: options.limit }));
  if (runs.length === 0) {
    const known = [...new Set((await index.runs({ limit: 50 })).map((run) => run.name))];
    const hint = known.length ? ` The latest runs are of ${known.join(', ')}.` : '';
    throw new InputError(`There is no run of a config named ${name} in ${blobs.locate('')}.${hint}`);
  }
  // The index cannot list a name's series, and the newest run need not have them all.
  const pointsOf = async ({ id }: { id: string }): Promise<SeriesPoint[]> => {
    const record = await readRun(blobs, id);
    return record ? seriesPoints(record) : [];
  };
  const all = (await pMap(runs, pointsOf, { concurrency: 8 })).flat();
  const points = options.metric === undefined ? all : only(options.metric, all);
  return { runs, series: groups(points, (point) => point.series).map(([, members]) => members) };
}

export async function main([name = '']: string[], options: StoreOptions & Options): Promise<number> {
  const { runs, series } = await readHistory(await openResults(options), name, options);
  if (options.json) printJson({ name, runs, series: series.map(toJson) });
  else if (series.length === 0) print(`None of the latest ${runs.length} runs has a result.`);
  else print(series.map((members) => renderTrend(members, { color: wantsColor() })).join('\n\n'));
  return EXIT.ok;
}

function only(name: string, points: SeriesPoint[]): SeriesPoint[] {
  const names = metricNames(points);
  if (!names.includes(name))
    throw new InputError(`--metric ${name}: these runs have ${names.join(', ') || 'no metrics'}`);
  return points.flatMap((point) => {
    const metric = metricOf(point, name);
    return metric ? [{ ...point, metrics: { [name]: metric } }] : [];
  });
}

function toJson(points: SeriesPoint[]): object {
  const { series, experiment, params, target, instanceType, nodeCount } = points[0] as SeriesPoint;
  return {
    ...{ series, experiment, params, target, instanceType, nodeCount },
    points: points.map(({ runId, startedAt, runStatus, failed, accepted, environment, metrics }) => ({
      runId,
      startedAt,
      runStatus,
      failed,
      accepted,
      environment,
      metrics,
    })),
  };
}
