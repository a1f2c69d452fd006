import { sharesWork } from '../../lib/jobs/replicas.ts';
import { evaluateMetrics } from '../../lib/metrics/evaluate.ts';
import { LogReader } from '../../lib/metrics/reader.ts';

export const parser = (name, options = {}) => ({ type: 'parser', parser: name, options });
export const pattern = (source, more = {}) => ({
  ...{ type: 'pattern', name: 'x', pattern: source, reduce: 'median', skipFirst: 0, unit: '', per: 'job' },
  ...more,
});

export function replicaNamed(name) {
  return { name, role: name.split('-')[0], index: Number(name.split('-').at(-1)) || 0 };
}

export function stateOf(specs, name, chunks) {
  const reader = new LogReader(specs, replicaNamed(name));
  for (const chunk of [chunks].flat()) reader.write(Buffer.from(chunk));
  reader.end();
  return JSON.parse(JSON.stringify(reader.save()));
}

/** `logs` is one log, its chunks, or logs by replica name with the lead first. */
export function read(spec, logs, more = {}) {
  const specs = [spec].flat();
  const named = typeof logs === 'string' || Array.isArray(logs) ? { 'worker-0': logs } : logs;
  const result = evaluateMetrics({
    specs,
    logs: Object.entries(named).map(([name, log]) => ({
      replica: replicaNamed(name),
      saved: stateOf(specs, name, log),
    })),
    files: [],
    needsEfa: false,
    sharesWork: (role) => sharesWork({ kind: 'tfjob', roles: [] }, role),
    ...more,
  });
  const values = Object.fromEntries(Object.entries(result.metrics).map(([name, { value }]) => [name, value]));
  return { ...result, values, problem: result.problems.join('; ') };
}
