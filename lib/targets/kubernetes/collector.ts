import type { V1Pod } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import pMap from 'p-map';
import { KEEPER, OUTPUT_PATH } from '../../jobs/attach.ts';
import type { Clock } from '../../runtime/clock.ts';
import { messageOf } from '../../runtime/errors.ts';
import type { Capture } from '../target.ts';
import { refused } from './api.ts';
import { COMMANDS } from './commands.ts';
import { ContainerLog, mayHaveRotated } from './container-log.ts';
import { type Attempt, containersOf, isService, type Ledger, type SeenContainer, type SeenPod } from './ledger.ts';
import { containerIn, listOutput } from './pod-files.ts';
import { statusOf } from './pods.ts';
import type { Site } from './site.ts';

export interface Surroundings {
  site: Site;
  clock: Clock;
  capture: Capture;
  ledger: Ledger;
  live: Map<string, V1Pod>;
  /** Aborts when all reading must stop where it is. */
  halt: AbortSignal;
  /** Whether a failed replica gets a new pod. */
  isRetried(seen: SeenPod): boolean;
  /** Something has been collected, or the capture has failed. */
  done(error?: unknown): void;
}

/** A Lambda has 1,024 file descriptors, and each running replica's log holds one. */
const SHORT_CALLS_AT_ONCE = 128;
const FILES_AT_ONCE = 8;
const TRIES = 3;
/** How much of their logs one replica, and all of a trial's, may hold in memory. */
const HELD_BYTES = { each: 8 * 2 ** 20, all: 64 * 2 ** 20 };
/** A followed log ends within a second of its container. */
const LAST_BYTES_MS = 5000;
/** How long a failed trial waits for a replica that has not exited, whose node may be what failed. */
const SURVIVOR_MS = 10_000;

/** Moves each attempt's log and output into the capture, noting its progress in the ledger. */
export class Collector {
  private readonly at: Surroundings;
  private readonly limit = pLimit(SHORT_CALLS_AT_ONCE);
  /** For each attempt being collected: aborts once it is over. */
  private readonly ends = new Map<Attempt, AbortController>();
  /** A replica's attempts share one log, so they take turns. */
  private readonly turns = new Map<string, Promise<void>>();

  constructor(surroundings: Surroundings) {
    this.at = surroundings;
  }

  /** Catches up with the ledger, and says whether all that has run so far has been collected. */
  update(): boolean {
    const { ledger } = this.at;
    const replicas = new Set<string>();
    let complete = true;
    for (const seen of ledger.pods) {
      for (const source of containersOf(seen)) {
        for (const attempt of source.attempts) {
          const again = replicas.has(source.replica.name);
          replicas.add(source.replica.name);
          if (attempt.logKept && (attempt.outputKept || source !== seen)) continue;
          complete = false;
          const end = this.ends.get(attempt) ?? this.start(seen, source, attempt, again);
          if (attempt.exit || seen.gone || ledger.verdict || attempt !== source.attempts.at(-1)) end.abort();
        }
      }
    }
    return complete;
  }

  /** Resolves once nothing more is being written to the capture. Follows `halt`. */
  async settled(): Promise<void> {
    await Promise.all(this.turns.values());
  }

  private start(seen: SeenPod, source: SeenContainer, attempt: Attempt, again: boolean): AbortController {
    const { capture, halt, done } = this.at;
    const end = new AbortController();
    this.ends.set(attempt, end);
    const collect = async (): Promise<void> => {
      if (halt.aborted) return;
      if (again && !attempt.announced) capture.restart(source.replica);
      attempt.announced = true;
      await Promise.all([
        this.keepLog(seen, source, attempt, end.signal),
        source === seen && this.keepOutput(seen, attempt, end.signal),
      ]);
    };
    const before = this.turns.get(source.replica.name) ?? Promise.resolve();
    this.turns.set(
      source.replica.name,
      before.then(collect).then(() => done(), done),
    );
    return end;
  }

  private async keepLog(seen: SeenPod, source: SeenContainer, attempt: Attempt, over: AbortSignal): Promise<void> {
    if (attempt.logKept) return;
    const { site, clock, capture, ledger, live, halt, done } = this.at;
    const { name, uid, node = '' } = seen;
    const { container, replica } = source;
    const { restartCount } = attempt;
    let heardAt = clock.now();
    const sink = {
      get holdBytes(): number {
        return Math.min(HELD_BYTES.each, HELD_BYTES.all / ledger.pods.length);
      },
      gap: (why: string): void => capture.gap(replica, why),
      alive(): void {
        heardAt = clock.now();
        if (source === seen && !isService(seen)) ledger.activeAt = heardAt;
      },
      async write(text: Buffer): Promise<void> {
        heardAt = Number.POSITIVE_INFINITY;
        await capture.log(replica, text).catch(done);
        heardAt = clock.now();
      },
    };
    const log = new ContainerLog(
      site.api,
      clock,
      { ...containerIn(site, name, container), uid, node, restartCount },
      sink,
      attempt,
    );

    const overOrHalt = AbortSignal.any([over, halt]);
    while (!overOrHalt.aborted) {
      const cut = new AbortController();
      const signal = AbortSignal.any([cut.signal, halt]);
      const follow = log.read({ follow: true, previous: false, signal });
      const following = follow.catch(() => {}).then(() => cut.abort());
      await aborted(AbortSignal.any([over, signal]));
      // The kubelet ends the stream up to a second late, so what is small enough to have stayed put is asked for anew.
      const mustDrain = seen.gone || (attempt.exit && (mayHaveRotated(attempt) || seen.restartsInPlace || seen.loss));
      heardAt = Math.max(heardAt, clock.now());
      while (mustDrain && !signal.aborted && clock.now() - heardAt < LAST_BYTES_MS) await clock.sleep(1000, signal);
      cut.abort();
      await following;
      await clock.sleep(1000, overOrHalt);
    }

    const problem = await this.tryTo(seen, attempt, async (signal) => {
      const pod = live.get(name);
      const restarts = ((pod && statusOf(pod, container)?.restartCount) ?? restartCount) - restartCount;
      if (restarts > 1) throw new Error('its container was restarted twice since');
      const options = { follow: false, previous: restarts === 1, signal };
      await this.limit(() => log.read(options).then(() => log.confirmWhole(options)));
    });
    if (halt.aborted) return;
    const whole = seen.gone && log.reachedEnd && !attempt.unchecked;
    if (problem && !whole) sink.gap(`the end of the log could not be read: ${problem}`);
    attempt.logKept = true;
  }

  private async keepOutput(seen: SeenPod, attempt: Attempt, over: AbortSignal): Promise<void> {
    const { site, capture, ledger, halt } = this.at;
    await aborted(AbortSignal.any([over, halt]));
    if (halt.aborted || attempt.outputKept) return;
    const failed = attempt.exit?.code !== 0 && !ledger.verdict;
    // A container that is restarted keeps its folder, which the last attempt collects.
    const superseded = attempt !== seen.attempts.at(-1) || (failed && seen.restartsInPlace);
    if (seen.hasKeeper && !superseded) {
      // Kept apart, so that no metric is read from it.
      const folder = failed && this.at.isRetried(seen) ? `failed-${seen.name}/` : '';
      seen.outputProblem = await this.tryTo(seen, attempt, async (signal) => {
        const paths = await this.limit(() => listOutput(site, seen.name, signal));
        const copy = async (path: string): Promise<void> => {
          const command = COMMANDS.read(`${OUTPUT_PATH}/${path}`);
          const body = await site.api.exec(containerIn(site, seen.name, KEEPER), command, { signal });
          await capture.output(seen.replica, folder + path, body).finally(() => body.destroy());
        };
        const kept = new Set(attempt.filesKept);
        const keep = async (path: string): Promise<void> => {
          await this.limit(copy, path);
          attempt.filesKept ??= [];
          attempt.filesKept.push(path);
        };
        const left = paths.filter((path) => !kept.has(path));
        await pMap(left, keep, { concurrency: FILES_AT_ONCE, stopOnError: false });
      });
    }
    if (halt.aborted) return;
    attempt.outputKept = true;
    attempt.filesKept = undefined;
  }

  /** Gives the reason if `work` cannot be done on the pod. */
  private async tryTo(
    seen: SeenPod,
    attempt: Attempt,
    work: (signal: AbortSignal) => Promise<void>,
  ): Promise<string | undefined> {
    const { clock, halt, ledger } = this.at;
    const patience = new AbortController();
    const signal = AbortSignal.any([halt, patience.signal]);
    if (!attempt.exit && ledger.verdict?.status !== 'succeeded') {
      void clock.sleep(SURVIVOR_MS, signal).then(() => patience.abort());
    }
    try {
      for (let tries = 1; !halt.aborted; tries++) {
        // A new pod may have taken its name.
        if (seen.gone) return 'its pod is gone';
        if (seen.loss?.cause === 'node') return 'its node is lost';
        try {
          await work(signal);
          return undefined;
        } catch (error) {
          if (halt.aborted) break;
          if (signal.aborted || tries === TRIES) {
            seen.unreachable ||= signal.aborted || refused(error, 500, 502, 503, 504);
            if (signal.aborted) return `node ${seen.node} did not answer in time`;
            return messageOf(error instanceof AggregateError ? error.errors[0] : error);
          }
        }
        await clock.sleep(500 * tries, signal);
      }
      return undefined;
    } finally {
      patience.abort();
    }
  }
}

function aborted(signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve) => (signal.aborted ? resolve(undefined) : signal.addEventListener('abort', resolve)));
}
