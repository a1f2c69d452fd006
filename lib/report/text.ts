import { stripVTControlCharacters } from 'node:util';
import { formatNumber, formatValue } from '../analysis/format.ts';
import { scopeIn } from '../metrics/scope.ts';
import type { CaseSummary, MetricSummary } from '../results/record.ts';

/** Users' text on one line, with nothing that a terminal would obey or that reorders what follows. */
export function plain(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n|[\t\n\r\u2028\u2029]/g, ' ')
    .replace(/[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu, '\ufffd');
}

export function shorten(text: string, length: number): string {
  const characters = [...text.slice(0, 2 * length + 2)];
  return characters.length > length ? `${characters.slice(0, length - 1).join('')}…` : text;
}

export function paramsLabel(params: CaseSummary['params']): string {
  return Object.entries(params)
    .map(([key, value]) => `${key}=${value}`)
    .join(' ');
}

export function caseLabel({ experiment, params }: Pick<CaseSummary, 'experiment' | 'params'>): string {
  return `${experiment} ${paramsLabel(params)}`.trim();
}

export function countOf(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function unitOf({ unit, per }: Pick<MetricSummary, 'unit' | 'per'>): string {
  const said = per === 'job' || scopeIn(unit);
  return said ? unit : `${unit} per ${per === 'gpu' ? 'GPU' : per}`.trim();
}

export function formatMedian(metric: MetricSummary): string {
  return formatValue(metric.median, unitOf(metric));
}

export function formatInterval({ interval }: MetricSummary): string {
  return interval ? `${formatNumber(interval[0])} to ${formatNumber(interval[1])}` : '';
}

export function formatUsd(usd: number): string {
  return `$${usd >= 1 ? usd.toFixed(2) : formatNumber(usd, 3).replace(/\.\d$/, '$&0')}`;
}

export function formatCost({ costPerUnit }: MetricSummary): string {
  return costPerUnit ? `${formatUsd(costPerUnit.usd)} per ${costPerUnit.per}` : '';
}

export function secondsBetween(span: { startedAt: string | null; endedAt: string | null }): number | undefined {
  return span.startedAt && span.endedAt ? (Date.parse(span.endedAt) - Date.parse(span.startedAt)) / 1000 : undefined;
}

export function formatDuration(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole < 60) return `${Number(seconds.toFixed(1))}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h ${Math.floor((whole % 3600) / 60)}m`;
}

export function formatTime(iso: string): string {
  return iso.slice(0, 16).replace('T', ' ');
}
