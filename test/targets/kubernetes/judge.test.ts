import { describe, expect, it } from 'vitest';
import { KINDS } from '../../../lib/jobs/kinds.ts';
import { replicasOf } from '../../../lib/jobs/replicas.ts';
import { conclude } from '../../../lib/targets/kubernetes/conclude.ts';
import { gpuFacts, mergeFacts } from '../../../lib/targets/kubernetes/environment.ts';
import { judge } from '../../../lib/targets/kubernetes/judge.ts';
import { maskLedger, newLedger } from '../../../lib/targets/kubernetes/ledger.ts';
import { meet, observeNode, observePod, observeRemoval } from '../../../lib/targets/kubernetes/observe.ts';
import { isUnderWay } from '../../../lib/targets/kubernetes/start-failure.ts';

const at = (seconds) => new Date(1_800_000_000_000 + seconds * 1000).toISOString();
const running = { running: { startedAt: at(0) } };
const exited = (exitCode, seconds, reason = 'Error') => ({
  terminated: { exitCode, reason, startedAt: at(0), finishedAt: at(seconds) },
});
const node = (status, more = {}) => ({
  ...more,
  status: { conditions: [{ type: 'Ready', status, message: 'no word' }] },
});
const DELETING = { metadata: { deletionTimestamp: at(35), deletionGracePeriodSeconds: 30 } };
const EVICTING = {
  ...DELETING,
  status: { conditions: [{ type: 'DisruptionTarget', status: 'True', message: 'drain' }] },
};

/** A trial whose pods the test moves through their states. Every step gives the verdict. */
function trial(kind, counts, job = {}) {
  const roles = Object.entries(counts).map(([name, replicas]) => ({ name, replicas, restartPolicy: 'Never' }));
  const trialCase = { job: { kind, roles, ...job }, timeouts: { startSeconds: 1200, stallSeconds: 1800 } };
  const now = Date.parse(at(0));
  const ledger = { ...newLedger(), submittedAt: now };
  const scene = { case: trialCase, replicas: replicasOf(trialCase.job), ledger, live: new Map(), launchedAt: now, now };
  const seenAs = (name) => ledger.pods.findLast((seen) => seen.name === name && !seen.gone);
  const step =
    (change) =>
    (...args) => {
      change(...args);
      return judge(scene);
    };
  return {
    scene,
    after: step((seconds) => Object.assign(scene, { now: scene.now + seconds * 1000 })),
    remove: step((name) => observeRemoval(seenAs(name), scene.now)),
    node: step((name, found) => observeNode(ledger, seenAs(name), found, scene.now)),
    pod: step((name, state, { metadata, status } = {}) => {
      const [role, index] = name.split('-');
      const indexes = [
        'training.kubeflow.org/replica-index',
        'volcano.sh/task-index',
        'batch.kubernetes.io/job-completion-index',
      ];
      const labels = { 'eksbench.dev/role': role, ...Object.fromEntries(indexes.map((key) => [key, index])) };
      const pod = {
        metadata: { name, uid: `${name} ${ledger.pods.length}`, labels, ...metadata },
        spec: { nodeName: 'node1', restartPolicy: 'Never', containers: [{ name: 'main' }] },
        status: { containerStatuses: state && [{ name: 'main', image: 'app', restartCount: 0, state }], ...status },
      };
      scene.live.set(name, pod);
      if (!seenAs(name)) ledger.pods.push(meet(pod, KINDS[kind], scene.now));
      observePod(seenAs(name), pod, scene.now);
    }),
  };
}

describe('the verdict on a trial', () => {
  it('waits for every deciding replica, whatever the operator says', () => {
    const { scene, pod } = trial('pytorchjob', { master: 1, worker: 1 });
    pod('worker-0', running);
    scene.job = { state: 'succeeded', phase: 'Completed' };
    expect(pod('master-0', exited(0, 4))).toBeUndefined();
    expect(pod('worker-0', exited(0, 5))).toEqual({ status: 'succeeded' });
  });

  it('never takes a clean exit on SIGTERM for success', () => {
    expect(trial('job', { worker: 1 }).pod('worker-0', exited(0, 6), DELETING)).toMatchObject({ status: 'failed' });
    expect(trial('job', { worker: 1 }).pod('worker-0', exited(0, 3), DELETING)).toEqual({ status: 'succeeded' });
  });

  it('ignores a parameter server that dies after the workers, but not one that died before', () => {
    for (const [seconds, status] of [
      [9, 'succeeded'],
      [2, 'failed'],
    ]) {
      const { pod } = trial('tfjob', { worker: 1, ps: 1 });
      pod('ps-0', exited(1, seconds));
      expect(pod('worker-0', exited(0, 5)).status).toBe(status);
    }
  });

  it('gives no number when a replica that does not decide was evicted, or its node fell silent', () => {
    const evicted = trial('mpijob', { launcher: 1, worker: 1 });
    evicted.pod('worker-0', running, EVICTING);
    expect(evicted.pod('launcher-0', exited(0, 5))).toMatchObject({ status: 'failed', replica: 'worker-0' });
    const { scene, pod } = trial('mpijob', { launcher: 1, worker: 1 });
    pod('worker-0', running);
    scene.ledger.pods[0].unreachable = true;
    expect(conclude(scene, pod('launcher-0', exited(0, 5)))).toMatchObject({
      status: 'interrupted',
      replica: 'worker-0',
    });
  });

  it('names the cause rather than the replica that was seen to fail first', () => {
    const { pod, after } = trial('job', { worker: 3 });
    pod('worker-0', exited(1, 10));
    after(1);
    expect(pod('worker-1', exited(1, 9)).replica).toBe('worker-1');
    expect(pod('worker-2', exited(137, 10, 'OOMKilled'))).toMatchObject({
      replica: 'worker-2',
      reason: expect.stringContaining('OOMKilled'),
    });
  });

  it('counts a restart on eviction that the user allowed, and still reports a lost node', () => {
    const volcano = { plugins: {}, policies: [{ event: 'PodEvicted', action: 'RestartJob' }] };
    const { scene, pod, remove, node: nodeIs } = trial('volcano', { worker: 1 }, { volcano });
    pod('worker-0', running);
    expect(pod('worker-0', running, EVICTING) ?? remove('worker-0') ?? pod('worker-0', running)).toBeUndefined();
    expect(conclude(scene, { status: 'cancelled' }).restarts).toBe(1);
    expect(nodeIs('worker-0', node('True'))).toBeUndefined();
    expect(nodeIs('worker-0', undefined)).toMatchObject({
      status: 'interrupted',
      reason: expect.stringContaining('node lost'),
    });
  });

  it('takes an eviction from a cordoned node for the loss of that node', () => {
    const { pod, node: nodeIs } = trial('job', { worker: 1 });
    expect(pod('worker-0', running, EVICTING)).toMatchObject({ status: 'failed', reason: 'worker-0: evicted: drain' });
    expect(nodeIs('worker-0', node('True', { spec: { unschedulable: true } })).status).toBe('interrupted');
  });

  it('gives a throttled registry time, and a missing image none', () => {
    const pulling = (message) => ({ waiting: { reason: 'ErrImagePull', message } });
    const { pod, after } = trial('job', { worker: 1 });
    expect(pod('worker-0', pulling('429 Too Many Requests')) ?? after(30)).toBeUndefined();
    expect(after(30).reason).toContain('image app cannot be pulled: 429');
    expect(trial('job', { worker: 1 }).pod('worker-0', pulling('app: not found')).status).toBe('failed');
  });

  it('does not blame the operator for a job that no queue has admitted', () => {
    const { scene, after } = trial('job', { worker: 1 });
    scene.job = { state: 'pending', phase: 'Suspended' };
    expect(after(1200).reason).toContain('never started within 1200 s: the job is suspended');
  });

  it('queues on a busy cluster until the start timeout, but not for a node that cannot exist', () => {
    const unschedulable = (preemption) => {
      const message = `0/2 nodes are available: 2 Insufficient cpu. preemption: 0/2 nodes are available: 2 ${preemption}.`;
      return { status: { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }] } };
    };
    const busy = trial('job', { worker: 1 });
    busy.pod('worker-0', undefined, unschedulable('No preemption victims found for incoming pod'));
    expect(busy.after(1100)).toBeUndefined();
    expect(busy.after(100).reason).toBe(
      'worker-0: never started within 1200 s: unschedulable: 0/2 nodes are available: 2 Insufficient cpu.',
    );
    const hopeless = trial('job', { worker: 1 });
    hopeless.pod('worker-0', undefined, unschedulable('Preemption is not helpful for scheduling'));
    expect(hopeless.after(20).reason).toContain('unschedulable');
  });

  it.each(['FailedCreate', 'FailedCreatePod', 'MPIJobFailed', 'JobCreationFailed', 'TrainJobResourcesCreationFailed'])(
    'hears %s from an operator that may not make its pods',
    (reason) => {
      const { scene, after } = trial('job', { worker: 1 });
      scene.ledger.events.push({ type: 'Warning', reason, message: 'pods "p" is forbidden: violates PodSecurity' });
      expect(after(3) ?? after(15)).toMatchObject({ reason: expect.stringContaining('violates PodSecurity') });
    },
  );

  it('does not leave replicas waiting for a peer that a quota keeps out', () => {
    const { scene, pod, after } = trial('job', { worker: 2 });
    pod('worker-0', running);
    expect(isUnderWay(scene)).toBe(false);
    scene.ledger.events.push({ reason: 'FailedCreate', message: 'pods "p" is forbidden: exceeded quota: gpus' });
    expect(after(3) ?? after(80)).toBeUndefined();
    expect(after(10).reason).toContain('exceeded quota: gpus');
  });

  it('hears an operator that only writes an event', () => {
    const { scene, after } = trial('mpijob', { launcher: 1, worker: 1 });
    scene.ledger.events.push({ type: 'Warning', reason: 'ValidationError', message: 'bad slots' });
    expect(after(3).reason).toBe('spec rejected by the operator: bad slots');
  });
});

describe("a trial's environment", () => {
  it.each([
    'NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.65.06  Sun Jul 27 07:14:19 UTC 2025',
    'NVRM version: NVIDIA UNIX Open Kernel Module for aarch64  580.65.06  Release Build  (builder)',
  ])('has the driver and GPU from %s', (version) => {
    const text = `${version}\nGCC version:  gcc version 11.5.0\nModel: \t\t NVIDIA H100 80GB HBM3\nIRQ: 10\n`;
    expect(gpuFacts(text)).toEqual({ driver: '580.65.06', gpu: 'NVIDIA H100 80GB HBM3' });
  });

  it('shows every value on which replicas differ', () => {
    expect(mergeFacts([{ zone: 'b', gpu: 'x' }, { zone: 'a' }, { zone: 'a' }])).toEqual({ zone: 'a, b', gpu: 'x' });
  });
});

it('hands over no secret that the cluster has repeated', () => {
  const { scene, pod } = trial('job', { worker: 3 });
  const { ledger } = scene;
  const saying = (reason, message) => ({ terminated: { ...exited(1, 5, reason).terminated, message } });
  ledger.verdict = pod('worker-0', saying('StartError', 'exec: hunter22 not found'));
  pod('worker-1', saying('Error', 'a message cut at hunter2'));
  pod('worker-2', running, { status: { phase: 'Failed', reason: 'Evicted', message: 'hunter22 is too large' } });
  ledger.pods[0].attempts[0].filesKept = ['hunter22.txt'];
  const event = (message) => ({ at: at(1), type: 'Warning', reason: 'Unhealthy', kind: 'Pod', name: 'p', message });
  ledger.events = [event('probe said ***'), event('probe said hunter22')];
  maskLedger(ledger, (text) => text.replaceAll('hunter22', '***'));
  expect(JSON.stringify(ledger)).not.toContain('hunter2');
  expect([ledger.verdict.reason, ledger.events]).toEqual([
    'worker-0 never started (exit code 1): exec: *** not found',
    [event('probe said ***')],
  ]);
});
