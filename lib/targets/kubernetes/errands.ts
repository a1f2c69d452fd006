import { buffer } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { KEEPER } from '../../jobs/attach.ts';
import { jobName } from '../../jobs/names.ts';
import { runsInTurns } from '../../jobs/replicas.ts';
import { messageOf } from '../../runtime/errors.ts';
import type { Capture, Run, TrialPlan } from '../target.ts';
import { COMMANDS } from './commands.ts';
import { gpuFacts } from './environment.ts';
import { listEvents, mergeEvents } from './events.ts';
import { exitOf, isService, type Scene, type SeenPod } from './ledger.ts';
import { awaitsSource, containerIn, runIn, sendSource } from './pod-files.ts';
import { brokenContainer } from './pod-trouble.ts';
import { statusOf } from './pods.ts';
import type { Site } from './site.ts';
import { lacksPods, unreadyServices } from './start-failure.ts';
import { type HeldJob, heldJobNote, rejectionOf, submit } from './submit.ts';

/** The receiver may exit before its exec has reported success, and its pod says so only a second later. */
const SOURCE_RETRY_MS = 3000;
const SOURCE_TRIES = 3;
const SOURCES_AT_ONCE = 32;
const INIT_LINES = 200;

/** What a watch does to the cluster besides reading: each errand runs once, beside the watch, and is safe to repeat. */
export class Errands {
  private readonly run: Run;
  private readonly site: Site;
  private readonly trial: TrialPlan;
  private readonly scene: Scene;
  private readonly halt: AbortSignal;
  private readonly done: (error?: unknown) => void;
  private readonly started = new Map<string, Promise<void>>();
  private readonly sourceLimit = pLimit(SOURCES_AT_ONCE);
  private held: HeldJob | undefined;
  /** How many of the errands that the trial's record depends on are still under way. */
  outstanding = 0;

  constructor(run: Run, site: Site, trial: TrialPlan, scene: Scene, halt: AbortSignal, done: Errands['done']) {
    this.run = run;
    this.site = site;
    this.trial = trial;
    this.scene = scene;
    this.halt = halt;
    this.done = done;
  }

  update(isRetried: (seen: SeenPod) => boolean): void {
    const { ledger, live, replicas } = this.scene;
    if (!ledger.environment.kubernetes) this.once('version', () => this.readVersion(), { awaited: true });
    if (!ledger.environment.driver) this.describeGpus();
    if (ledger.verdict) return;
    if (ledger.submittedAt === undefined) this.submitWhenReady();
    const present = new Set(ledger.pods.map(({ replica }) => replica.name));
    // Otherwise the missing pods are on their way, and may be about to wait for a name that a release would remove.
    const morePods = runsInTurns(this.scene.case.job) && replicas.some(({ name }) => !present.has(name));
    for (const seen of ledger.pods) {
      const pod = seen.gone ? undefined : live.get(seen.name);
      if (pod && awaitsSource(pod)) this.once(`source ${seen.uid}`, () => this.deliverSource(seen));
      const attempt = seen.attempts.at(-1);
      if (!pod || !attempt?.exit || !attempt.logKept || !attempt.outputKept || !seen.hasKeeper || seen.released)
        continue;
      // A pod stays until the trial ends, unless its operator is waiting for it to make another.
      const awaited = attempt.exit.code === 0 ? morePods : isRetried(seen) && !seen.restartsInPlace;
      if (awaited) this.once(`release ${seen.uid}`, () => this.release(seen));
    }
  }

  /** Events only explain, so a failure to list them changes nothing. */
  async readEvents(): Promise<void> {
    const { ledger } = this.scene;
    const pods = ledger.pods.map(({ name }) => name);
    const found = await listEvents(this.site, jobName(this.run.id, this.trial), pods, lacksPods(ledger)).catch(
      () => [],
    );
    ledger.events = mergeEvents(ledger.events, found);
  }

  /** The replica that failed in an init container has no other last lines. */
  keepInitLog(capture: Capture): void {
    const { ledger, live } = this.scene;
    const seen = ledger.pods.findLast(({ replica }) => replica.name === ledger.verdict?.replica);
    const pod = seen?.attempts.length === 0 && !seen.initLogKept ? live.get(seen.name) : undefined;
    const broken = pod && brokenContainer(pod);
    if (!seen || !broken) return;
    const keep = async (): Promise<void> => {
      const options = { follow: false, timestamps: false, tailLines: INIT_LINES, signal: this.halt };
      const reading = this.site.api.logs(containerIn(this.site, seen.name, broken.name), options).then(buffer);
      const text = await reading.catch(() => undefined);
      if (!text || this.halt.aborted) return;
      seen.initLogKept = true;
      await capture.log(seen.replica, text);
    };
    this.once('init log', keep, { awaited: true });
  }

  once(key: string, errand: () => Promise<unknown>, { awaited = false } = {}): void {
    if (this.started.has(key)) return;
    this.outstanding += Number(awaited);
    const ended = errand().finally(() => {
      this.outstanding -= Number(awaited);
    });
    this.started.set(
      key,
      ended.then(() => this.done(), this.done),
    );
  }

  /** A job that is still being submitted must not appear after the trial has been removed, nor a log be written. */
  async settled(): Promise<void> {
    await Promise.all([this.started.get('submit'), this.started.get('init log')]);
  }

  private async readVersion(): Promise<void> {
    const version = await this.site.api.version().catch(() => undefined);
    if (version) this.scene.ledger.environment.kubernetes = version;
  }

  private describeGpus(): void {
    const { ledger, case: trialCase } = this.scene;
    const roles = trialCase.job.roles.filter(({ gpus }) => gpus > 0).map(({ name }) => name);
    const onGpus = (seen: SeenPod): boolean =>
      roles.includes(seen.replica.role) || (roles.length === 0 && isService(seen));
    const usesGpus = roles.length > 0 || trialCase.services.some((service) => 'gpus' in service && service.gpus > 0);
    const seen = usesGpus && ledger.pods.find((pod) => onGpus(pod) && pod.attempts.length > 0);
    if (!seen || trialCase.gpuResource !== 'nvidia.com/gpu' || ledger.verdict?.status === 'interrupted') return;
    const describe = async (): Promise<void> => {
      const container = seen.hasKeeper ? KEEPER : seen.container;
      const text = await runIn(this.site, seen.name, container, COMMANDS.describeGpus, this.halt).catch(() => '');
      Object.assign(ledger.environment, gpuFacts(text));
    };
    this.once('gpus', describe, { awaited: exitOf(seen)?.code === 0 });
  }

  private submitWhenReady(): void {
    const { ledger } = this.scene;
    this.once('held', async () => {
      this.held = await this.run.state.get<HeldJob>(heldJobNote(this.trial.id));
    });
    const { held } = this;
    const serving = ledger.pods.filter((seen) => isService(seen) && !seen.gone && !exitOf(seen));
    if (!held || serving.length < held.servicePods || unreadyServices(this.scene).length > 0) return;
    this.once('submit', async () => {
      try {
        await submit(this.site.api, this.run.world.clock, held.objects);
        ledger.submittedAt = this.run.world.clock.now();
      } catch (error) {
        const reason = rejectionOf(error);
        if (reason === undefined) throw error;
        ledger.verdict ??= { status: 'failed', reason };
      }
    });
  }

  private async deliverSource(seen: SeenPod): Promise<void> {
    const { clock } = this.run.world;
    for (let tries = 1; !this.halt.aborted; tries++) {
      const sent = this.sourceLimit(() => sendSource(this.run, this.site, seen.name, this.halt));
      const problem = await sent.then(() => undefined, messageOf);
      if (problem === undefined) return;
      await clock.sleep(SOURCE_RETRY_MS * tries, this.halt);
      const pod = this.scene.live.get(seen.name);
      if (!pod || !awaitsSource(pod) || this.halt.aborted) return;
      if (tries < SOURCE_TRIES) continue;
      seen.loss ??= { cause: 'breakdown', reason: `the source could not be unpacked: ${problem}`, seenAt: clock.now() };
      return;
    }
  }

  private async release(seen: SeenPod): Promise<void> {
    while (!this.halt.aborted && !seen.gone && !seen.released) {
      const pod = this.scene.live.get(seen.name);
      const exited = pod && statusOf(pod, KEEPER)?.state?.terminated;
      try {
        if (!exited) await runIn(this.site, seen.name, KEEPER, COMMANDS.release, this.halt);
        seen.released = true;
      } catch {
        // The keeper's exit can take the exec with it.
        await this.run.world.clock.sleep(2000, this.halt);
      }
    }
  }
}
