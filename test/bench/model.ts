import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { reference } from './model-baseline.ts';
import { measure } from './model-run.ts';

const { values } = parseArgs({ options: { json: { type: 'boolean' }, model: { type: 'string' } } });
// npm runs a script in the package's folder, wherever it was called from.
const file = values.model
  ? resolve(process.env.INIT_CWD ?? '', values.model)
  : new URL('timing-model.json', import.meta.url);
const model = JSON.parse(readFileSync(file, 'utf8'));
const round = (value, digits = 1) => Number(value.toFixed(digits));

const results = [];
for (const scenario of model.scenarios) {
  results.push({
    name: scenario.name,
    ...(await measure(model, scenario)),
    baseline: reference(model.seconds, scenario),
  });
}

function table(title, row) {
  console.log(`\n${title}`);
  console.table(Object.fromEntries(results.map((result) => [result.name, row(result)])));
}

if (values.json) {
  const rows = results.map(({ name, idleNodeSeconds, firstTrialSeconds, warmFirstTrialSeconds }) => ({
    scenario: name,
    idleNodeSeconds: round(idleNodeSeconds),
    firstTrialSeconds: round(firstTrialSeconds),
    warmFirstTrialSeconds: round(warmFirstTrialSeconds),
  }));
  console.log(JSON.stringify(rows, null, 2));
} else {
  console.log('Every figure is modelled: none comes from a run on AWS.');
  table('Idle GPU node-seconds', ({ idleNodeSeconds, baseline }) => ({
    eksbench: round(idleNodeSeconds),
    floor: baseline.floor,
    'x floor': round(idleNodeSeconds / baseline.floor, 3),
    baseline: baseline.idleNodeSeconds,
    'x under baseline': round(baseline.idleNodeSeconds / idleNodeSeconds, 2),
  }));
  const logs = results.map(({ idleNodeSeconds, baseline }) => Math.log(baseline.idleNodeSeconds / idleNodeSeconds));
  console.log(`Geometric mean: ${round(Math.exp(logs.reduce((a, b) => a + b) / logs.length), 2)}x under the baseline`);
  table('Node-seconds above the floor', ({ parts, baseline }) => ({
    'before the first trial': round(parts.before - baseline.floor),
    'between trials': round(parts.between),
    'after the last trial': round(parts.after),
  }));
  table('Seconds from trigger to first trial', ({ firstTrialSeconds, warmFirstTrialSeconds, baseline }) => ({
    cold: round(firstTrialSeconds),
    warm: round(warmFirstTrialSeconds),
    baseline: baseline.firstTrialSeconds,
    'warm, x sooner': round(baseline.firstTrialSeconds / warmFirstTrialSeconds, 2),
  }));
}
