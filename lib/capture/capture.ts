import { posix } from 'node:path';
import { Readable } from 'node:stream';
import pMap from 'p-map';
import { EXTRA_ROLE } from '../jobs/extras.ts';
import { replicasOf } from '../jobs/replicas.ts';
import { type FileState, isMetricFile, readFileMetrics } from '../metrics/file.ts';
import type { Replica } from '../metrics/spec.ts';
import type { Blobs } from '../results/blobs.ts';
import { trialKey } from '../results/layout.ts';
import { logKey, partKey } from '../results/log-parts.ts';
import { maskWith } from '../secrets/mask.ts';
import type { Capture, JobEnd, RunRef, TrialPlan } from '../targets/target.ts';
import { maskedOutput } from './outputs.ts';
import { type LogState, ReplicaLog } from './replica-log.ts';

/** Parts of this size are joined inside S3. All replicas together hold at most `WAITING_BYTES` in memory. */
const PART_BYTES = 8 * 1024 * 1024;
const WAITING_BYTES = 128 * 1024 * 1024;
const WRITES_AT_ONCE = 64;
const LARGEST_METRIC_FILE = 64 * 1024 * 1024;

export interface CaptureState {
  logs: LogState[];
  files: FileState[];
}

/** The one way into a trial's folder for anything that a job produced: nothing is written before it is masked. */
export class TrialCapture implements Capture {
  private readonly blobs: Blobs;
  private readonly runId: string;
  private readonly trial: TrialPlan;
  private readonly needles: Buffer[];
  private readonly logs = new Map<string, ReplicaLog>();
  private files: FileState[];
  /** Every part and file so far. A target may take a failed write for a broken stream, so the failure comes up again in `save`. */
  private writes: Promise<unknown> = Promise.resolve();
  private waitingBytes = 0;

  constructor(run: RunRef, trial: TrialPlan, needles: Buffer[], saved?: CaptureState) {
    this.blobs = run.world.results.blobs;
    this.runId = run.id;
    this.trial = trial;
    this.needles = needles;
    this.files = saved?.files ?? [];
    for (const state of saved?.logs ?? []) this.open(state);
  }

  mask(text: string): string {
    return maskWith(this.needles, text);
  }

  async log(replica: Replica, bytes: Buffer): Promise<void> {
    const log = this.logOf(replica);
    const before = log.waitingBytes;
    log.write(bytes);
    this.waitingBytes += log.waitingBytes - before;
    const overShare = this.waitingBytes > WAITING_BYTES && log.waitingBytes >= WAITING_BYTES / this.logs.size / 2;
    if (log.waitingBytes >= PART_BYTES || overShare) await this.storePart(log);
  }

  gap(replica: Replica, why: string): void {
    if (replica.role === EXTRA_ROLE) this.markGap(replica, why);
    else this.logOf(replica).gap ??= this.mask(why);
  }

  restart(replica: Replica): void {
    const log = this.logOf(replica);
    if (log.gap !== undefined) this.markGap(replica, log.gap);
    log.restart();
    this.files = this.files.filter((file) => file.replica.name !== replica.name);
  }

  async output(replica: Replica, path: string, body: Readable): Promise<void> {
    const inside = posix.normalize(`/${path}`).slice(1);
    const { metrics } = this.trial.case;
    const unmasked: Buffer[] = [];
    let room = isMetricFile(metrics, inside) ? LARGEST_METRIC_FILE : -1;
    async function* tapped(): AsyncIterable<Buffer> {
      for await (const chunk of body) {
        room -= chunk.length;
        if (room >= 0) unmasked.push(chunk);
        yield chunk;
      }
    }
    const key = trialKey(this.runId, this.trial.id, `output/${replica.name}/${this.mask(inside)}`);
    await this.blobs.put(key, Readable.from(maskedOutput(tapped(), this.needles), { objectMode: false }));
    if (!isMetricFile(metrics, inside)) return;
    if (room < 0) return this.gap(replica, `${inside} is over 64 MiB, too large to read a metric from`);
    const text = new TextDecoder().decode(Buffer.concat(unmasked));
    this.files.push(readFileMetrics(metrics, replica, inside, text));
  }

  file(name: 'manifest.yaml' | 'events', text: string): Promise<void> {
    return this.track(this.blobs.put(trialKey(this.runId, this.trial.id, name), this.mask(text)));
  }

  /** Stores the log bytes that are waiting. */
  async flush(): Promise<void> {
    await pMap([...this.logs.values()], (log) => this.storePart(log), { concurrency: WRITES_AT_ONCE });
  }

  /** For a hand-over. */
  async save(): Promise<CaptureState> {
    for (const log of this.logs.values()) log.pause(false);
    await this.flush();
    return this.state();
  }

  /** A log that has no parts yet is written straight to its place. */
  async close(end: JobEnd): Promise<{ capture: CaptureState; end: JobEnd }> {
    const { job } = this.trial.case;
    if (end.startedAt !== undefined && !job.tasks) for (const replica of replicasOf(job)) this.logOf(replica);
    const finish = async (log: ReplicaLog): Promise<unknown> => {
      log.pause(true);
      if (log.stored > 0) return this.storePart(log);
      return this.blobs.create(logKey(this.runId, this.trial.id, log.replica.name), log.take());
    };
    await pMap([...this.logs.values()], finish, { concurrency: WRITES_AT_ONCE });
    return { capture: await this.state(), end: { ...end, reason: end.reason && this.mask(end.reason) } };
  }

  /** For a gap that puts no metric in doubt. A failure to store it comes up again in `save`. */
  private markGap(replica: Replica, why: string): void {
    this.log(replica, Buffer.from(`\n[eksbench: ${why}]\n`)).catch(() => {});
  }

  private async state(): Promise<CaptureState> {
    await this.writes;
    return { logs: [...this.logs.values()].map((log) => log.state()), files: this.files };
  }

  private open(from: ConstructorParameters<typeof ReplicaLog>[2]): ReplicaLog {
    const log = new ReplicaLog(this.trial.case.metrics, this.needles, from);
    this.logs.set(from.replica.name, log);
    return log;
  }

  private logOf({ name, role, index }: Replica): ReplicaLog {
    return this.logs.get(name) ?? this.open({ replica: { name, role, index } });
  }

  private async storePart(log: ReplicaLog): Promise<void> {
    const bytes = log.take();
    if (bytes.length === 0) return;
    const write = this.blobs.put(partKey(this.runId, this.trial.id, log.replica.name, log.stored, bytes.length), bytes);
    log.stored += bytes.length;
    this.waitingBytes -= bytes.length;
    await this.track(write);
  }

  private track(write: Promise<void>): Promise<void> {
    this.writes = Promise.all([this.writes, write]).then(() => {});
    this.writes.catch(() => {});
    return write;
  }
}
