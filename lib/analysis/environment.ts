import { rollup } from 'd3-array';
import type { Environment } from '../results/record.ts';

export interface Change {
  name: string;
  from: string | null;
  to: string | null;
}

/** Where the trials of a case disagree, such as on their zone, all of their values are kept. */
export function mergeEnvironments(environments: Environment[]): Environment {
  const facts = environments.flatMap((environment) => Object.entries(environment));
  const distinct = (entries: [string, string][]): string =>
    [...new Set(entries.map(([, value]) => value))].sort().join(', ');
  return Object.fromEntries(rollup(facts, distinct, ([name]) => name));
}

export function changesBetween(before: Environment, after: Environment): Change[] {
  const [from, to] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...from.keys(), ...to.keys()])]
    .map((name) => ({ name, from: from.get(name) ?? null, to: to.get(name) ?? null }))
    .filter((change) => change.from !== change.to);
}

export function describeChanges(changes: Change[]): string {
  const short = (value: string | null): string => value?.replace(/\b([\da-f]{12})[\da-f]{28,}\b/g, '$1') ?? 'none';
  return changes.map(({ name, from, to }) => `${name} ${short(from)} → ${short(to)}`).join('; ');
}
