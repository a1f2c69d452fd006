import { setMaxListeners } from 'node:events';
import type { V1Pod } from '@kubernetes/client-node';
import { mayRestart, replicasOf } from '../../jobs/replicas.ts';
import type { Clock } from '../../runtime/clock.ts';
import type { Run, TrialPlan, Watch, Watched } from '../target.ts';
import { Collector } from './collector.ts';
import { conclude, findOomKill } from './conclude.ts';
import { Errands } from './errands.ts';
import { formatEvents } from './events.ts';
import { deadlinesOf, judge, REPORTING_LAG_MS } from './judge.ts';
import {
  exitOf,
  isService,
  type Ledger,
  maskLedger,
  newLedger,
  type Scene,
  type SeenPod,
  type Verdict,
} from './ledger.ts';
import { Mirror } from './mirror.ts';
import type { Site } from './site.ts';
import { isStarting, isUnderWay } from './start-failure.ts';

/** How often a job that is still starting is looked at, since events and patience have no watch. */
const STARTING_MS = 3000;
/** How long a run that is stopping may spend on saving logs and outputs. */
const STOPPING_MS = 5000;
/** How long a failure waits for a look into the other replicas, whose node may be what failed. */
const OOM_CHECK_MS = 8000;
const CATCH_UP_MS = 10_000;

export function watchOnSite(run: Run, site: Site, trial: TrialPlan, watch: Watch): Promise<Watched> {
  return new TrialWatch(run, site, trial, watch).result();
}

/** One call's watch over a trial. Whatever happens only wakes one loop, which then looks at everything. */
class TrialWatch {
  private readonly site: Site;
  private readonly watch: Watch;
  private readonly clock: Clock;
  private readonly scene: Scene;
  private readonly mirror: Mirror;
  private readonly collector: Collector;
  private readonly errands: Errands;
  private readonly halt = new AbortController();
  private alarm = new AbortController();
  private failure: { error: unknown } | undefined;
  private eventsDueAt: number;
  /** Set while a failure that has been seen waits for its cause to show. */
  private failureSettlesAt: number | undefined;
  private oomKilled: string | undefined;
  private stoppedAt: number | undefined;

  constructor(run: Run, site: Site, trial: TrialPlan, watch: Watch) {
    const { clock } = run.world;
    const { launchedAt, capture } = watch;
    const now = clock.now();
    const ledger = structuredClone(watch.cursor as Ledger | undefined) ?? newLedger();
    if (trial.case.services.length === 0) ledger.submittedAt = launchedAt;
    if (ledger.phases.length === 0) ledger.phases.push({ name: 'Pending', at: new Date(launchedAt).toISOString() });
    // What was written since the last call has yet to be read.
    const unstalledUntil = now + CATCH_UP_MS - trial.case.timeouts.stallSeconds * 1000;
    if (watch.cursor) ledger.activeAt = Math.max(ledger.activeAt ?? 0, unstalledUntil);
    const live = new Map<string, V1Pod>();
    const ownsNodes = run.plan.target === 'eks' && run.plan.parallel === 1;
    const replicas = replicasOf(trial.case.job);
    const halt = this.halt.signal;
    setMaxListeners(0, halt);
    this.site = site;
    this.watch = watch;
    this.clock = clock;
    this.eventsDueAt = now + STARTING_MS;
    this.scene = { case: trial.case, replicas, ledger, live, job: undefined, ownsNodes, launchedAt, now };
    this.mirror = new Mirror(run, site, trial, this.scene, halt, this.wake);
    this.errands = new Errands(run, site, trial, this.scene, halt, this.wake);
    const { isRetried, wake: done } = this;
    this.collector = new Collector({ site, clock, capture, ledger, live, halt, isRetried, done });
  }

  private readonly wake = (error?: unknown): void => {
    if (error !== undefined && !this.halt.signal.aborted) this.failure ??= { error };
    this.alarm.abort();
  };

  private readonly isRetried = (seen: SeenPod): boolean =>
    !isService(seen) && mayRestart(this.scene.case.job, seen.replica.role, 'failure');

  async result(): Promise<Watched> {
    const { ledger } = this.scene;
    const { capture, handOver, stop } = this.watch;
    for (const signal of [handOver, stop])
      signal.addEventListener('abort', () => this.wake(), { signal: this.halt.signal });
    let verdict: Verdict | undefined;
    try {
      verdict = await this.loop();
      // The logs are followed for as long as possible.
      if (!verdict) await this.errands.readEvents();
    } finally {
      this.halt.abort();
      await Promise.all([this.collector.settled(), this.errands.settled()]);
    }
    maskLedger(ledger, (text) => capture.mask(text));
    if (!verdict) return { status: 'running', cursor: ledger };
    void capture.file('events', formatEvents(ledger.events));
    return { status: 'ended', end: conclude(this.scene, verdict) };
  }

  /** Gives the verdict once all is collected, or nothing at a hand-over. */
  private async loop(): Promise<Verdict | undefined> {
    const { scene, watch, clock, errands } = this;
    const { ledger } = scene;
    for (;;) {
      this.alarm = new AbortController();
      if (this.failure) throw this.failure.error;
      scene.now = clock.now();
      if (watch.stop.aborted) this.stoppedAt ??= scene.now;
      const known = this.mirror.update();
      if (known) {
        ledger.verdict ??= this.decide();
        errands.update(this.isRetried);
        if (ledger.verdict) errands.once('last events', () => errands.readEvents(), { awaited: true });
        if (ledger.verdict) errands.keepInitLog(watch.capture);
        if (this.collector.update() && ledger.verdict && errands.outstanding === 0) return ledger.verdict;
      }
      if (scene.now >= (this.stoppedAt ?? Number.POSITIVE_INFINITY) + STOPPING_MS) {
        // A success whose logs are incomplete must not give a number.
        return ledger.verdict && ledger.verdict.status !== 'succeeded' ? ledger.verdict : { status: 'cancelled' };
      }
      // A call that has seen nothing would hand over for ever.
      if (watch.handOver.aborted && known && !watch.stop.aborted && this.failureSettlesAt === undefined)
        return undefined;
      await clock.sleep(Math.max(this.nextLook(known) - scene.now, 1), this.alarm.signal);
    }
  }

  private decide(): Verdict | undefined {
    const { scene, errands } = this;
    const { ledger, now } = scene;
    this.notePhase();
    const verdict = judge(scene);
    if (this.stoppedAt !== undefined) return verdict ?? { status: 'cancelled' };
    if (!verdict && isStarting(ledger) && now >= this.eventsDueAt) {
      this.eventsDueAt = now + Math.min(STARTING_MS + (now - scene.launchedAt) / 10, 30_000);
      errands.once(`events ${now}`, () => errands.readEvents());
    }
    // A replica often dies of another's death, and an operator deletes pods just before it says why.
    const culprit = ledger.pods.findLast(({ replica }) => replica.name === verdict?.replica);
    const alone = ledger.pods.length === 1 && culprit?.loss?.cause !== 'deletion';
    if (verdict?.status !== 'failed' || alone) {
      this.failureSettlesAt = undefined;
      return verdict;
    }
    this.failureSettlesAt ??= now + REPORTING_LAG_MS;
    const unexplained = exitOf(culprit) && !culprit?.loss && exitOf(culprit)?.reason !== 'OOMKilled';
    if (unexplained) {
      errands.once('oom', async () => {
        this.failureSettlesAt = now + OOM_CHECK_MS;
        this.oomKilled = await findOomKill(this.site, scene, this.halt.signal);
        if (this.failureSettlesAt !== undefined) this.failureSettlesAt = now + REPORTING_LAG_MS;
      });
    }
    if (now < this.failureSettlesAt) return undefined;
    this.failureSettlesAt = undefined;
    if (!unexplained || !this.oomKilled) return verdict;
    const reason = `a process of ${this.oomKilled} ran out of memory (OOMKilled), and ${verdict.reason}`;
    return { status: 'failed', reason, replica: this.oomKilled };
  }

  private notePhase(): void {
    const { ledger, job, now } = this.scene;
    if (ledger.runningAt === undefined && isUnderWay(this.scene)) ledger.runningAt = now;
    const own = ledger.runningAt === undefined ? 'Pending' : 'Running';
    // The operator's word counts for what pods do not show, such as Restarting or Suspended.
    const special =
      typeof job === 'object' &&
      !['Pending', 'Running'].includes(job.phase) &&
      job.state !== 'succeeded' &&
      job.state !== 'failed';
    const name = special ? job.phase : own;
    if (ledger.phases.at(-1)?.name !== name) ledger.phases.push({ name, at: new Date(now).toISOString() });
  }

  private nextLook(known: boolean): number {
    const { ledger, now } = this.scene;
    if (this.stoppedAt !== undefined) return this.stoppedAt + STOPPING_MS;
    if (!known || ledger.verdict) return now + 60_000;
    if (this.failureSettlesAt !== undefined) return this.failureSettlesAt;
    const { run, stall } = deadlinesOf(this.scene);
    return Math.min(run, stall, isStarting(ledger) ? now + STARTING_MS : Number.POSITIVE_INFINITY);
  }
}
