import { type Estimate, estimatePlan, type Spend } from '../plan/estimate.ts';
import type { Case, Plan, Pool } from '../plan/plan.ts';
import { renderTable } from '../report/table.ts';
import { countOf, formatDuration, formatUsd } from '../report/text.ts';

const MOST_CASES = 60;

const money = (usd: number | null): string => (usd === null ? 'no price' : formatUsd(usd));

const spent = ({ seconds, usd }: Spend): string => `${formatDuration(seconds)}, ${money(usd)}`;

function table([titles = [], ...rows]: string[][]): string {
  return renderTable({ columns: titles.map((title) => ({ title })), rows }, { color: false });
}

function podsOf({ job, services, efaDevices, storage }: Case): string {
  const gpus = (count: number): string => (count ? ` (${countOf(count, 'GPU')})` : '');
  return [
    ...(job.tasks ? [countOf(job.tasks, 'task')] : []),
    ...job.roles.map((role) => `${role.replicas} × ${role.name}${gpus(role.gpus)}`),
    ...services.map((service) => `service ${service.name}${gpus(service.type === 'container' ? service.gpus : 0)}`),
    ...(efaDevices ? [`${efaDevices} EFA each`] : []),
    ...(storage ? [`storage ${storage}`] : []),
  ].join(', ');
}

function casesTable(plan: Plan): string {
  const nodes = (text: string): string[] => (plan.target === 'local' ? [] : [text]);
  const rows = plan.cases.slice(0, MOST_CASES).map((each) => {
    const trials = plan.trials.filter((trial) => trial.case === each.id);
    const warmups = trials.filter(({ warmup }) => warmup).length;
    const params = Object.entries(each.params).map(([axis, value]) => `${axis}=${value}`);
    return [
      [each.experiment, ...params].join(' ').replace(/\s/g, ' '),
      each.job.kind,
      ...nodes(`${each.nodeCount}${each.instanceType ? ` × ${each.instanceType}` : ''}`),
      `${trials.length - warmups}${warmups ? ` + ${countOf(warmups, 'warm-up')}` : ''}`,
      podsOf(each),
    ];
  });
  const more = plan.cases.length - rows.length;
  return (
    table([['case', 'kind', ...nodes('nodes'), 'trials', 'replicas'], ...rows]) +
    (more ? `\n… and ${more} more; --json has all.` : '')
  );
}

function nodesOf({ count, nodes }: Pool): string {
  const { instanceType, capacity, efa, zones = [] } = nodes ?? {};
  return [`${count} × ${instanceType}`, capacity?.type, ...(efa ? ['EFA'] : []), ...zones].join(', ');
}

function costs(plan: Plan, estimate: Estimate): string[] {
  const rows = estimate.pools.map(({ pool, usdPerHour, fixed, worst }, index) => [
    pool,
    nodesOf(plan.pools[index] as Pool),
    money(usdPerHour),
    spent(fixed),
    spent(worst),
  ]);
  const dates = new Set(plan.pools.flatMap(({ nodes }) => nodes?.hardware?.price?.date || []));
  const { maxCost, maxSeconds } = plan.limits;
  const { keepWarmSeconds } = plan.cluster;
  const lines = [
    `Limits: ${money(maxCost)} and ${formatDuration(maxSeconds)}. Fixed is start-up and teardown; the worst case runs every trial into its timeouts.`,
    `These are modelled from typical start-up times${dates.size ? ` and us-east-1 on-demand prices of ${[...dates].join(', ')}` : ''}.`,
    keepWarmSeconds &&
      `The control plane and system node then stay for ${formatDuration(keepWarmSeconds)}, at about ${money(estimate.warmUsd)}.`,
    estimate.fixed.usd === null &&
      'A type with no price here needs a live one, or nodes.price: otherwise the run is refused.',
    ((estimate.fixed.usd ?? 0) >= maxCost || estimate.fixed.seconds >= maxSeconds) &&
      'Warning: the fixed part alone reaches a limit, so probably no trial would finish.',
  ];
  return [
    table([
      ['pool', 'nodes', 'an hour', 'fixed', 'worst case'],
      ...rows,
      ['shared', 'control plane, system node, storage', money(estimate.sharedUsdPerHour)],
      ['whole run', '', '', spent(estimate.fixed), spent(estimate.worst)],
    ]),
    lines.filter(Boolean).join('\n'),
  ];
}

/** A plan, for people. */
export function describePlan(plan: Plan): string {
  const estimate = estimatePlan(plan);
  const listed = (label: string, items: string[]): string[] => (items.length ? [`${label}: ${items.join(', ')}`] : []);
  const facts = [
    ...listed(
      plan.cluster.installAddons ? 'Add-ons' : 'Add-ons that the cluster must have',
      plan.addons.map(({ name }) => name),
    ),
    ...listed(
      'Storage',
      plan.storage.map(({ name, type, mountPath }) => `${name} (${type} at ${mountPath})`),
    ),
    ...listed(
      'Secrets',
      plan.secrets.map(({ name }) => name),
    ),
    ...listed('Schedule, when dropped in S3', plan.schedule ? [plan.schedule] : []),
    ...plan.notes.map((note) => `Note: ${note}`),
  ];
  const title = `${plan.name}: ${countOf(plan.trials.length, 'trial')} of ${countOf(plan.cases.length, 'case')} on ${plan.target}`;
  return [title, casesTable(plan), ...(estimate ? costs(plan, estimate) : []), facts.join('\n')]
    .filter(Boolean)
    .join('\n\n');
}
