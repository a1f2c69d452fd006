import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { ADDONS } from '../../../lib/addons/addons.ts';
import { KINDS } from '../../../lib/jobs/kinds.ts';
import { renderJob, renderService } from '../../../lib/jobs/render.ts';
import { INPUTS, planInput } from '../../jobs/inputs.ts';
import { asYaml, contextOf, ON_P5, planOf, podsIn, SAMPLES } from '../../jobs/samples.ts';
import { describeShared, shared } from '../../shared.ts';
import { kubectl } from '../cluster.ts';
import { withDefinitions, withNamespace } from './tools.ts';

/** As separate documents: kubectl would validate a List itself, and not leave it to the server. */
const validate = (items) =>
  kubectl(['create', '--dry-run=server', '--validate=strict', '-o', 'name', '-f', '-'], asYaml(items));

describeShared('strict validation by the API server', () => {
  withDefinitions();
  const namespace = withNamespace('jobs-validation');

  /** A definition checks only a template's shape, so each one is also tried as the pods that it would become. */
  function expectValid(plan) {
    const context = contextOf(plan, 0, namespace);
    if (plan.target === 'eks') context.placement = { ...context.placement, hostnames: ['node1'] };
    const objects = [
      ...context.case.services.flatMap((service) => renderService(context, service)),
      ...renderJob(context),
    ];
    const controllers = podsIn(objects).map(({ metadata, spec }, index) => ({
      ...{ apiVersion: 'batch/v1', kind: 'Job', metadata: { name: `pods-${index}`, namespace } },
      spec: {
        template: {
          metadata: { labels: metadata.labels, annotations: metadata.annotations },
          spec: { ...spec, restartPolicy: 'Never' },
        },
      },
    }));
    // Admission wants a Pod's service account to exist; the Job above covers it.
    const all = [...objects.filter(({ kind }) => kind !== 'Pod'), ...controllers];
    expect(validate(all).trim().split('\n')).toHaveLength(all.length);
  }

  const everything = {
    ...ON_P5,
    source: './code',
    secrets: { TOKEN: { secretsManager: 'eksbench/token' } },
    registries: [{ server: 'registry.example.com', username: 'me', password: 'TOKEN' }],
    storage: { data: { type: 'fsx', dataset: 's3://data/set/' } },
  };

  it.each(Object.keys(KINDS))('accepts kind %s, bare and with everything', async (kind) => {
    expectValid(await planOf(SAMPLES[kind]));
    const services = {
      llm: { image: 'vllm', gpus: 0, port: 8000, ready: '/health' },
      idle: { image: 'busybox', gpus: 0 },
    };
    expectValid(await planOf({ ...SAMPLES[kind], efa: true, secrets: ['TOKEN'] }, everything));
    expectValid(await planOf({ ...SAMPLES[kind], services }, everything));
  });

  it.each([
    { tasks: 100, replicas: 10, resources: 'cpu=0.5,memory=1Gi' },
    { kind: 'volcano', replicas: 2, volcano: { plugins: { mpi: [] } } },
    {
      kind: 'volcano',
      roles: { master: {}, worker: { replicas: 2 } },
      volcano: { plugins: { pytorch: ['--port=1234'] } },
    },
    { kind: 'tfjob', restartPolicy: 'OnFailure', roles: { worker: { resources: { cpu: 0.5 } }, evaluator: {} } },
  ])('accepts %j', async (experiment) => expectValid(await planOf(experiment)));

  const manifests = readdirSync(shared('inputs')).filter((file) =>
    /^kind: "?\w*Job/m.test(readFileSync(shared('inputs', file), 'utf8')),
  );

  it.each(manifests)('accepts %s', async (file) => {
    expect(INPUTS).toHaveProperty([file]);
    expectValid(await planInput(file));
    expectValid(await planInput(file, { settings: ON_P5 }));
  });

  it('accepts the device plugins that are built in code', () => {
    const objects = Object.values(ADDONS).flatMap((addon) => (addon.download ? [] : addon.objects([])));
    expect(validate(objects)).toMatch(/daemonset.apps\/neuron.*daemonset.apps\/aws-efa/s);
  });

  it('refuses a field that the definition lacks, so the check can fail', async () => {
    const main = renderJob(contextOf(await planOf(SAMPLES.tfjob), 0, namespace)).at(-1);
    expect(() => validate([{ ...main, spec: { ...main.spec, cleanPodPolicy: 'All' } }])).toThrow(
      /unknown field "spec.cleanPodPolicy"/,
    );
  });
});
