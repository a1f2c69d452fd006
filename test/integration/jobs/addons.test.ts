import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { folderBlobs } from '../../../lib/results/folder-blobs.ts';
import { RunState } from '../../../lib/results/run-state.ts';
import { system } from '../../../lib/runtime/system.ts';
import { ensureAddons, missingAddons } from '../../../lib/targets/kubernetes/addons.ts';
import { connect } from '../../../lib/targets/kubernetes/client.ts';
import { folderWith } from '../../cli/cli.ts';
import { planOf, RUN_ID, SAMPLES } from '../../jobs/samples.ts';
import { describeShared, shared } from '../../shared.ts';
import { IMAGE, kubectl, LAB } from '../cluster.ts';
import { standInKustomizations } from './kustomizations.ts';
import { LAYER_PATH, ownDefinition, serve, serveChart, withNamespace } from './tools.ts';

/** The real file behind a path on the mirror. */
function upstream(url) {
  const [, repository, commit, path] = /^\/raw.githubusercontent.com\/([^/]+\/[^/]+)\/(\w+)\/(.*)$/.exec(url);
  const rows = readFileSync(shared('upstream/SOURCES.tsv'), 'utf8')
    .split('\n')
    .map((line) => line.split('\t'));
  const pinned = rows.filter((row) => row[1] === repository && row[3] === commit);
  const file = pinned.find((row) => row[4] === path)?.[0] ?? (pinned.length > 0 && `training-operator/${path}`);
  return file && existsSync(shared('upstream', file)) ? readFileSync(shared('upstream', file)) : undefined;
}

const get = (...args) => JSON.parse(kubectl(['get', ...args, '-o', 'json']));

describeShared('add-ons', () => {
  const namespace = withNamespace('jobs-addons');
  beforeAll(() => {
    vi.stubEnv('PATH', LAYER_PATH);
    return () => vi.unstubAllEnvs();
  });

  /** A run whose clock the test may move on, and whose applied objects go when the test ends. */
  async function start(experiments, settings = {}, files = upstream) {
    const mirror = await serve(files);
    const plan = await planOf(experiments, { installAddons: true, mirror: { downloads: mirror.url }, ...settings });
    const access = { type: 'kubeconfig' };
    const api = await connect(access);
    const applied = [];
    const apply = api.apply.bind(api);
    api.apply = (object, options) => {
      if (!options?.dryRun)
        applied.unshift({ apiVersion: object.apiVersion, kind: object.kind, metadata: object.metadata });
      return apply(object, options);
    };
    onTestFinished(() => {
      const items = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: applied });
      if (applied.length > 0) kubectl(['delete', '--ignore-not-found', '--wait=false', '-f', '-'], items);
      if (applied.length > 0) kubectl(['delete', '--ignore-not-found', '-f', '-'], items);
    }, 120_000);
    const blobs = folderBlobs(folderWith());
    const time = { ahead: 0 };
    const world = { ...system, results: { blobs }, clock: { ...system.clock, now: () => Date.now() + time.ahead } };
    const run = { id: RUN_ID, plan, world, state: new RunState(blobs, RUN_ID) };
    const ensure = () => ensureAddons(run, { api, access, namespace });
    const until = (expected) => expect.poll(ensure, { timeout: 90_000, interval: 1000 }).toMatchObject(expected);
    return { run, api, applied, mirror, time, ensure, until };
  }

  /** The lab cannot pull an operator's image. This gives its Deployments pods that run, and that answer no webhook. */
  function runIdlePods(space) {
    const spec = {
      volumes: null,
      terminationGracePeriodSeconds: 0,
      containers: [{ name: 'idle', image: IMAGE, command: ['sleep', '600'] }],
    };
    const patch = JSON.stringify([{ op: 'replace', path: '/spec/template/spec', value: spec }]);
    for (const { metadata } of get('deployments', '-n', space).items)
      kubectl(['patch', 'deployment', metadata.name, '-n', space, '--type=json', '-p', patch]);
  }

  it.runIf(LAB)('installs the training and MPI operators together, and waits for a dry run', async () => {
    const { run, mirror, ensure, until } = await start([SAMPLES.pytorchjob, SAMPLES.tfjob, SAMPLES.mpijob], {
      addons: [{ name: 'nvidia-device-plugin' }],
    });
    expect(await ensure()).toMatchObject({ status: 'wait', on: expect.stringMatching(/is not available/) });
    expect(get('crd', 'mpijobs.kubeflow.org').spec.versions.map(({ name }) => name)).toEqual(['v2beta1']);
    expect(get('deployment', 'training-operator', '-n', 'kubeflow').spec.template.spec.containers[0]).toMatchObject({
      image: 'ghcr.io/kubeflow/training-v1/training-operator:v1-93c5489',
      args: expect.arrayContaining(['--enable-scheme=tfjob', '--enable-scheme=pytorchjob']),
    });
    expect(get('daemonset', 'nvidia-device-plugin-daemonset', '-n', 'kube-system').status.desiredNumberScheduled).toBe(
      0,
    );

    const downloads = mirror.requests.length;
    for (const space of ['kubeflow', 'mpi-operator']) runIdlePods(space);
    await until({ status: 'wait', on: expect.stringMatching(/dry run of the \w+ fails.*failed calling webhook/) });
    kubectl(['delete', 'validatingwebhookconfiguration', 'validator.training-operator.kubeflow.org']);
    await until({ status: 'done' });
    expect(mirror.requests).toHaveLength(downloads);
    expect(get('pytorchjobs,tfjobs,mpijobs', '-A').items).toEqual([]);
    expect(await run.state.get('environment/addons')).toEqual({
      'addon:training-operator': '1.9.4',
      'addon:mpi-operator': '0.8.0',
      'addon:nvidia-device-plugin': '0.20.0',
    });
  });

  it.runIf(LAB)('installs Trainer and JobSet side by side, and waits for the webhooks of both', async () => {
    const { run, ensure, until } = await start(SAMPLES.trainjob, {}, standInKustomizations());
    expect(await ensure()).toMatchObject({
      on: expect.stringContaining('jobset-system/jobset-controller-manager is not'),
    });
    expect(
      get('deployment', 'jobset-controller-manager', '-n', 'jobset-system').spec.template.spec.containers,
    ).toMatchObject([{ image: 'registry.k8s.io/jobset/jobset:v0.12.0' }]);
    runIdlePods('jobset-system');
    await until({ on: expect.stringContaining('kubeflow-system/kubeflow-trainer-controller-manager is not') });
    runIdlePods('kubeflow-system');
    await until({ on: expect.stringMatching(/failed calling webhook "\wjobset.kb.io"/) });
    kubectl(['delete', 'validatingwebhookconfiguration', 'jobset-validating-webhook-configuration']);
    await until({ on: expect.stringMatching(/failed calling webhook "\w+.trainjob.trainer.kubeflow.org"/) });
    kubectl(['delete', 'validatingwebhookconfiguration', 'validator.trainer.kubeflow.org']);
    await until({ status: 'done' });
    expect(get('trainingruntimes,trainjobs,jobsets', '-A').items).toEqual([]);
    expect(await run.state.get('environment/addons')).toEqual({ 'addon:jobset': '0.12.0', 'addon:trainer': '2.3.0' });
  });

  it.runIf(LAB)('does not trust Volcano while its webhook has no certificate (field failure 16)', async () => {
    const { time, ensure, until } = await start(SAMPLES.volcano);
    await until({ status: 'wait', on: expect.stringMatching(/volcano-system.*(ErrImagePull|ImagePullBackOff)/) });
    time.ahead = 6 * 60_000;
    await expect(ensure()).rejects.toThrow(/not ready after 5 minutes.*volcanosh/s);
    time.ahead = 0;
    runIdlePods('volcano-system');
    await until({ status: 'wait', on: expect.stringMatching(/failed calling webhook "mutatejob.volcano.sh"/) });
    time.ahead = 16 * 60_000;
    await expect(ensure()).rejects.toMatchObject({
      name: 'PermanentError',
      message: expect.stringMatching(/15 minutes.*mutatejob/),
    });
  });

  it('applies nothing of a file whose checksum differs', async () => {
    const { applied, ensure } = await start(SAMPLES.mpijob, {}, (url) => `${upstream(url)}\n# changed`);
    await expect(ensure()).rejects.toMatchObject({
      name: 'PermanentError',
      message: expect.stringMatching(/has the SHA-256/),
    });
    expect(applied).toEqual([]);
  });

  it('says what is missing unless asked to install it, and leaves what is there alone', async () => {
    const { run, api, applied, ensure } = await start(SAMPLES.mpijob, { installAddons: false });
    const advice = /no MPIJob \(kubeflow.org\/v2beta1\): install mpi-operator 0.8.0, or set `installAddons: true`/;
    expect(await missingAddons(api, run.plan)).toEqual([expect.stringMatching(advice)]);
    await expect(ensure()).rejects.toThrow(advice);

    await ownDefinition('crds/kubeflow.org_mpijobs.yaml');
    run.plan.cluster.installAddons = true;
    expect(await ensure()).toEqual({ status: 'done' });
    expect([applied, await run.state.get('environment/addons')]).toEqual([
      [],
      { 'addon:mpi-operator': 'preinstalled' },
    ]);
  });

  it('never replaces a stock training operator’s MPIJob', async () => {
    await ownDefinition('training-operator/manifests/base/crds/kubeflow.org_mpijobs.yaml');
    const { applied, ensure } = await start(SAMPLES.mpijob);
    await expect(ensure()).rejects.toThrow(/would replace the cluster's MPIJob \(kubeflow.org\/v1\)/);
    expect(applied).toEqual([]);
  });

  it('installs a user’s chart and manifest, and waits for the chart’s pod', async () => {
    const helm = { ...(await serveChart(IMAGE)), values: { greeting: 'a,b=c' } };
    const text = `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: agent, namespace: ${namespace} }\ndata: { since: 2027-01-02 }\n---\n`;
    const manifest = {
      url: `${(await serve(() => text)).url}/agent.yaml`,
      sha256: createHash('sha256').update(text).digest('hex'),
    };
    const { run, until } = await start(
      {},
      {
        addons: [
          { name: 'site', helm, namespace },
          { name: 'agent', manifest },
        ],
      },
    );
    await until({ status: 'done' });
    expect(kubectl(['exec', '-n', namespace, 'deployment/site-web', '--', 'wget', '-qO-', '127.0.0.1:8080'])).toBe(
      'a,b=c\n',
    );
    expect(get('configmap', 'agent', '-n', namespace).data).toEqual({ since: '2027-01-02' });
    expect(await run.state.get('environment/addons')).toMatchObject({ 'addon:site': '1.2.3' });

    const absent = await start({}, { addons: [{ name: 'site', helm: { ...helm, version: '9.9.9' }, namespace }] });
    await expect(absent.ensure()).rejects.toMatchObject({
      name: 'PermanentError',
      message: expect.stringMatching(/9\.9\.9.*not found/),
    });
  });
});
