import type { V1ObjectMeta } from '@kubernetes/client-node';

/** Any Kubernetes object. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: V1ObjectMeta & { name: string };
  [field: string]: unknown;
}

export type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Visits every map in a JSON value, parents first. `path` holds the keys and list positions that lead to it. */
export function walk(value: unknown, visit: (fields: Fields, path: string[]) => void, path: string[] = []): void {
  if (typeof value !== 'object' || value === null) return;
  if (isFields(value)) visit(value, path);
  for (const [key, child] of Object.entries(value)) walk(child, visit, [...path, key]);
}

/** A copy of a JSON value with each string, keys apart, replaced. */
export function mapStrings<Value>(
  value: Value,
  replace: (text: string, path: string[]) => unknown,
  path: string[] = [],
): Value {
  if (typeof value === 'string') return replace(value, path) as Value;
  if (Array.isArray(value)) return value.map((item, at) => mapStrings(item, replace, [...path, String(at)])) as Value;
  if (!isFields(value)) return value;
  const entries = Object.entries(value).map(([key, child]) => [key, mapStrings(child, replace, [...path, key])]);
  return Object.fromEntries(entries) as Value;
}

export function addLabels(owner: { metadata?: V1ObjectMeta }, labels: Record<string, string>): void {
  owner.metadata ??= {};
  owner.metadata.labels = { ...owner.metadata.labels, ...labels };
}

export function addAnnotations(owner: { metadata?: V1ObjectMeta }, annotations: Record<string, string>): void {
  owner.metadata ??= {};
  owner.metadata.annotations = { ...owner.metadata.annotations, ...annotations };
}
