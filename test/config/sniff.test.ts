import { expect, it } from 'vitest';
import { sniffConfig } from '../../lib/config/sniff.ts';

const EXPERIMENTS = 'experiments: [{ name: e, command: x }]';

it.each([
  ['a.yml', `name: a\n${EXPERIMENTS}`],
  ['my run+1.JSON', '\uFEFF{"name":"a","experiments":[]}'],
  ['misspelt.yaml', 'name: a\nexperiment: [{ name: e }]'],
  ['unfinished.yaml', 'name: a\ncluster: {}'],
  ['broken.yaml', 'name: a\nexperiments:\n\t- name: e'],
  ['broken.json', '{"name":"a","experiments":[}'],
  ['empty.yaml', ''],
])('%s is a config', (key, text) => {
  expect(sniffConfig(key, text).config).toBe(true);
});

it.each([
  ['job.yaml', 'apiVersion: batch/v1\nkind: Job\n---\napiVersion: v1\nkind: Service'],
  ['values.yaml', 'replicaCount: 2\nname: x'],
  ['template.yaml', 'image: {{ .Values.image }}: x'],
  ['vocab.json', `{"a":"${'x'.repeat(300_000)}`],
  ['data.json', '[1, 2]'],
  ['package.json', '{"name":"a","version":"1.0.0"}'],
  ['train.py', EXPERIMENTS],
])('%s is a side file', (key, text) => {
  expect(sniffConfig(key, text)).toEqual({ config: false });
});

it('gives a schedule only with a cap', () => {
  const text = `name: n\nparams: { h: 3 }\nschedule: cron(0 \${{ params.h }} * * ? *)\n${EXPERIMENTS}\n`;
  expect(sniffConfig('a.yaml', `${text}limits: { maxCost: 5 }`)).toEqual({
    config: true,
    name: 'n',
    schedule: 'cron(0 3 * * ? *)',
  });
  expect(sniffConfig('a.yaml', text)).toEqual({ config: true, name: 'n' });
});
