import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { dnsLabel, jobName, secretKey } from '../../lib/jobs/names.ts';
import { nodeLabels, nodeTaint } from '../../lib/jobs/placement.ts';
import { parseQuantity } from '../../lib/jobs/quantity.ts';
import { renderJob, renderService } from '../../lib/jobs/render.ts';
import { literal } from '../../lib/jobs/text.ts';
import { envOf, ON_P5, podsIn, render, SAMPLES } from './samples.ts';

/** The kubelet's expansion of commands and env values, with every variable defined. */
const expand = (text) => text.replace(/\$(?:(\$)|\([^)]*\))/g, (_, dollar) => dollar ?? 'EXPANDED');

it('keeps any text through Kubernetes’ expansion', () => {
  const text = fc.string({ unit: fc.constantFrom('$', '(', ')', 'A', ' ') });
  fc.assert(
    fc.property(text, (given) => expand(literal(given)) === given),
    { seed: 1, numRuns: 2000 },
  );
});

it('gives any name a valid label of its own', () => {
  const names = fc.uniqueArray(fc.string({ unit: 'grapheme', maxLength: 80 }), { minLength: 2 });
  const property = fc.property(names, (given) => {
    const labels = given.map((name) => dnsLabel(name));
    for (const label of labels) expect(label).toMatch(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/);
    expect(new Set(labels).size).toBe(given.length);
  });
  fc.assert(property, { seed: 1 });
  expect(secretKey('a_b', 'C')).not.toBe(secretKey('a-b', 'C'));
  expect(jobName('r'.repeat(63), { index: 99_999 }).length).toBeLessThanOrEqual(20);
});

it('reads quantities', () => {
  const texts = ['500m', '1.5Gi', '1e3', '2M', '1E', '1GB', ''];
  expect(texts.map(parseQuantity)).toEqual([0.5, 1.5 * 2 ** 30, 1000, 2e6, 1e18, undefined, undefined]);
});

describe('placement', () => {
  it('selects and tolerates the nodes that the pool starts', async () => {
    for (const instanceType of ['p5.48xlarge', 'trn1.32xlarge', 'c7i.2xlarge']) {
      const { context, pods } = await render({}, { cluster: { nodes: { instanceType } } });
      const [pool] = context.plan.pools;
      expect(nodeLabels(pool)).toMatchObject(pods[0].spec.nodeSelector);
      expect(pods[0].spec.tolerations.map(({ key }) => key)).toContain(nodeTaint(pool).key);
    }
  });

  it('binds small pods to all of the case’s nodes, and leaves a launcher free', async () => {
    const { role } = await render({ kind: 'mpijob', replicas: 4, gpus: 1, nodes: { count: 2 } }, ON_P5);
    expect(role('worker').spec.topologySpreadConstraints).toMatchObject([
      { maxSkew: 1, minDomains: 2, whenUnsatisfiable: 'DoNotSchedule' },
    ]);
    expect(role('launcher').spec.topologySpreadConstraints).toBeUndefined();
  });

  it('only prefers a spread where insisting could leave a pod without room', async () => {
    const { pods } = await render(SAMPLES.volcano, ON_P5);
    expect(pods[0].spec.topologySpreadConstraints[0].whenUnsatisfiable).toBe('ScheduleAnyway');
  });

  it('keeps to the nodes that remain once a pool has shed some', async () => {
    const { context } = await render({}, ON_P5);
    const [pod] = podsIn(renderJob({ ...context, placement: { ...context.placement, hostnames: ['a'] } }));
    expect(pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms).toEqual([
      { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: ['a'] }] },
    ]);
  });
});

describe('EFA', () => {
  it('is withheld by efa: false', async () => {
    const { objects } = await render({ replicas: 2, efa: false }, ON_P5);
    expect(JSON.stringify(objects)).not.toMatch(/amazonaws.com\/efa|hugepages|NCCL_DEBUG/);
  });

  it('raises a quiet NCCL log, which would hide a fall back to sockets', async () => {
    const { pods } = await render({ replicas: 2, env: { NCCL_DEBUG: 'WARN', NCCL_DEBUG_SUBSYS: 'COLL' } }, ON_P5);
    expect(envOf(pods[0])).toMatchObject({ NCCL_DEBUG: 'INFO', NCCL_DEBUG_SUBSYS: 'COLL,INIT' });
  });
});

it('gives a job only the secrets that it names, and the registries’ credentials', async () => {
  const secrets = { A: { env: 'A' }, B: { env: 'B' } };
  const registries = [{ server: 'registry.example.com', username: 'me', password: 'B' }];
  const { pods } = await render({ secrets: ['A'] }, { secrets, registries });
  expect(envOf(pods[0])).toHaveProperty('A.secretKeyRef');
  expect(envOf(pods[0])).not.toHaveProperty('B');
  expect(pods[0].spec.imagePullSecrets).toHaveLength(1);
});

describe.skipIf(process.platform !== 'linux')('an MPI worker', () => {
  it.each([
    ['sshd by default', undefined],
    ['a script that ends in sshd', 'true; /usr/sbin/sshd -D'],
  ])('hands its environment to a session that starts empty: %s', async (_, command) => {
    const { role } = await render({ kind: 'mpijob', roles: { worker: { replicas: 1, command } } });
    // In place of sshd: a function that runs ForceCommand as sshd does, in a shell with no environment.
    const sshd = `sshd() { env -i SSH_ORIGINAL_COMMAND='printf %s "$ODD"' /bin/sh -c "\${2#ForceCommand=}"; rm "$saved"; }\n`;
    const [shell, flag, script, ...rest] = role('worker').spec.containers[0].command.map(expand);
    const harmless = script.replace(/mkdir[^;\n]*/, ':').replace(/exec "\$program"|\/usr\/sbin\/sshd/, 'sshd');
    const ODD = `a "b" 'c' $(d) \\e\nf`;
    const env = { PATH: process.env.PATH, HOSTNAME: `test-${process.pid}`, ODD };
    expect(execFileSync(shell, [flag, sshd + harmless, ...rest], { env, encoding: 'utf8' })).toBe(ODD);
  });
});

describe('services', () => {
  it('run a container behind the host and port that the job is given', async () => {
    const services = { 'my-llm': { image: 'vllm', gpus: 4, port: 8000, ready: '/health' } };
    const { context, pods } = await render({ gpus: 0, services }, ON_P5);
    const [pod, front] = renderService(context, context.case.services[0]);
    expect(envOf(pods[0])).toMatchObject({ MY_LLM_HOST: front.metadata.name, MY_LLM_PORT: '8000' });
    expect(pod.metadata.labels).toMatchObject(front.spec.selector);
    expect(pods[0].metadata.labels).not.toMatchObject(front.spec.selector);
    expect(pod.spec).toMatchObject({ restartPolicy: 'Never', nodeSelector: pods[0].spec.nodeSelector });
    expect(pod.spec.containers[0].startupProbe.httpGet).toEqual({ path: '/health', port: 8000 });
  });

  it('put a chart’s pods on the trial’s nodes, with no load balancer, and refuse cluster-wide objects', async () => {
    const helm = { repo: 'https://charts.example.com', chart: 'db', version: '1.0.0' };
    const { context, pods } = await render({ services: { db: { helm } } }, ON_P5);
    const labels = { app: 'db' };
    const chart = [
      {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { name: 'db' },
        spec: { type: 'LoadBalancer', selector: labels, ports: [{ port: 5432 }] },
      },
      {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata: { name: 'db' },
        spec: {
          selector: { matchLabels: labels },
          template: { metadata: { labels }, spec: { containers: [{ name: 'db' }] } },
        },
      },
    ];
    const [own, deployment, front] = renderService(context, context.case.services[0], chart);
    expect(own.spec.type).toBe('ClusterIP');
    expect(front.spec.ports).toEqual([{ port: Number(envOf(pods[0]).DB_PORT), targetPort: 5432 }]);
    expect(deployment.spec.template.metadata.labels).toMatchObject(front.spec.selector);
    expect(deployment.spec.template.spec.nodeSelector).toEqual(pods[0].spec.nodeSelector);
    const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name: 'db' } };
    expect(() => renderService(context, context.case.services[0], [role])).toThrow(/ClusterRole db is cluster-wide/);
  });
});
