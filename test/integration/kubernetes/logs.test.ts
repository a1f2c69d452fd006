import { createHash } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { loadPlan } from '../../../lib/plan/load.ts';
import { folderBlobs } from '../../../lib/results/folder-blobs.ts';
import { RunState } from '../../../lib/results/run-state.ts';
import { systemClock } from '../../../lib/runtime/clock.ts';
import { KubeError } from '../../../lib/targets/kubernetes/api.ts';
import { connect } from '../../../lib/targets/kubernetes/client.ts';
import { kubernetesTarget as target } from '../../../lib/targets/kubernetes/target.ts';
import { folderWith } from '../../cli/cli.ts';
import { IMAGE, startOnCluster, uniqueName } from '../cluster.ts';

const sha = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** One megabyte a round: numbered lines, and one that is longer than the runtime's 16 KiB pieces. */
const writer = (rounds, pause) => ({
  command: `for round in $(seq ${rounds}); do
      awk -v round=$round 'BEGIN { for (n = 0; n < 960; n++) printf "%04d %0994d\\n", round, n }'
      head -c 40000 /dev/zero | tr '\\0' x; echo; sleep ${pause}
    done; printf 'the end'`,
  text: `${Array.from({ length: rounds }, (_, round) => {
    const line = (n) => `${String(round + 1).padStart(4, '0')} ${String(n).padStart(994, '0')}\n`;
    return `${Array.from({ length: 960 }, (_, n) => line(n)).join('')}${'x'.repeat(40_000)}\n`;
  }).join('')}the end`,
});

/** Watches as the Lambdas do: each call ends after `holdMs`, and the next gets only its cursor, `pauseMs` later. */
async function watchInTurns(command, { holdMs, pauseMs = 0, outageMs = 0, nodeAccess = true }) {
  const text = JSON.stringify({ name: 'logs', experiments: [{ name: 'log', image: IMAGE, command }] });
  const plan = await loadPlan(text, {
    file: 'c.json',
    readFile: async () => undefined,
    target: 'kubernetes',
    trigger: 'manual',
  });
  const id = uniqueName();
  const blobs = folderBlobs(folderWith());
  const seen = { chunks: [], gaps: [], handOvers: 0, rotatedFiles: 0 };
  const open = async (access) => {
    const api = await connect(access);
    const nodeLog = api.nodeLog.bind(api);
    api.nodeLog = async (node, path, signal) => {
      if (!nodeAccess) throw new KubeError(403, 'forbidden');
      seen.rotatedFiles += Number(!path.endsWith('/'));
      return nodeLog(node, path, signal);
    };
    return api;
  };
  const world = { clock: systemClock, log: console, env: {}, results: { blobs }, connect: open };
  const run = { id, plan, world, state: new RunState(blobs, id) };
  const trial = { ...plan.trials[0], case: plan.cases[0], pool: plan.pools[0] };
  const capture = {
    log: async (_, bytes) => void seen.chunks.push(bytes),
    gap: (_, why) => seen.gaps.push(why),
    mask: (text) => text,
    file: async () => {},
  };
  onTestFinished(() => target.teardown(run, { succeeded: false }));
  await target.installAddons(run);
  await target.launchJob(run, trial, capture);
  const launchedAt = Date.now();
  const outages = [outageMs];
  for (let cursor: unknown; ; seen.handOvers++) {
    const signals = { handOver: AbortSignal.timeout(holdMs), stop: new AbortController().signal };
    const watched = await target.watchJob(run, trial, { capture, cursor, launchedAt, ...signals });
    if (watched.status === 'ended') return { ...seen, end: watched.end, log: Buffer.concat(seen.chunks) };
    cursor = JSON.parse(JSON.stringify(watched.cursor));
    const outage = seen.chunks.length > 0 && outages.pop();
    await delay(outage || pauseMs);
  }
}

describe('a log that the kubelet rotates (field failure 21)', () => {
  it('arrives byte for byte across many hand-overs', async () => {
    const { command, text } = writer(30, 1);
    const { log, gaps, handOvers, end } = await watchInTurns(command, { holdMs: 2000, pauseMs: 1500 });
    expect([end.status, gaps, log.length, sha(log)]).toEqual(['succeeded', [], text.length, sha(text)]);
    expect(handOvers).toBeGreaterThan(5);
  });

  it('arrives whole when it is being written at the very moment of a rotation', async () => {
    const steady = `awk 'BEGIN { for (n = 0; n < 8000; n++) { printf "%03999d\\n", n; fflush(); if (n % 8 == 0) system("usleep 20000") } }'`;
    const text = Array.from({ length: 8000 }, (_, n) => `${String(n).padStart(3999, '0')}\n`).join('');
    const { log, gaps, rotatedFiles } = await watchInTurns(steady, { holdMs: 600_000 });
    expect([gaps, log.length, sha(log)]).toEqual([[], text.length, sha(text)]);
    expect(rotatedFiles).toBeGreaterThan(0);
  });

  it('is recovered from the node when it was rotated, and compressed, while nobody watched', async () => {
    const { command, text } = writer(45, 0.4);
    const { log, gaps, rotatedFiles } = await watchInTurns(`${command}; sleep 12`, { holdMs: 5000, outageMs: 40_000 });
    expect([gaps, log.length, sha(log)]).toEqual([[], text.length, sha(text)]);
    expect(rotatedFiles).toBeGreaterThan(1);
  });

  it('is flagged as a gap when the node may not be read', async () => {
    const { command, text } = writer(20, 0.3);
    const { log, gaps } = await watchInTurns(`${command}; sleep 12`, {
      holdMs: 4000,
      outageMs: 25_000,
      nodeAccess: false,
    });
    expect(log.length).toBeLessThan(text.length);
    expect(gaps[0]).toContain('rotated');
  });

  it.each([
    ['is flagged when it was followed through a rotation without the node', 12, [expect.stringContaining('rotated')]],
    ['is trusted without the node when it is large but was never rotated', 3, []],
  ])('%s', async (_, rounds, expected) => {
    const { command } = writer(rounds, 0.3);
    const pause = rounds > 10 ? 'sleep 13; echo more' : 'true';
    const { gaps } = await watchInTurns(`sleep 3; ${command}; ${pause}`, { holdMs: 600_000, nodeAccess: false });
    expect(gaps.slice(0, 1)).toEqual(expected);
  });

  it('arrives through the CLI when it is written in one burst and followed by silence', async () => {
    const { command, text } = writer(30, 0);
    const run = await startOnCluster({ experiments: [{ name: 'burst', command: `${command}; sleep 15` }] });
    expect(run.code, run.stderr).toBe(0);
    expect(sha(run.read('burst', 'logs/worker-0.log'))).toBe(sha(text));
  });
});
