import { createLogUpdate } from 'log-update';
import { formatValue } from '../analysis/format.ts';
import { formatDuration, secondsBetween } from '../report/text.ts';
import type { Phase, RunRecord, TrialRecord } from '../results/record.ts';
import { currentTrials, hasEnded, readRun } from '../results/runs.ts';
import { messageOf } from '../runtime/errors.ts';
import type { RunRef } from '../targets/target.ts';
import { printable, warn } from './output.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
/** A wait is worth a plain line once it has lasted this long. */
const NOTABLE_WAIT_MS = 5000;

function took(span: Parameters<typeof secondsBetween>[0]): string {
  const seconds = secondsBetween(span);
  return seconds === undefined ? '' : ` in ${formatDuration(seconds)}`;
}

function trialLine({ id, status, reason, metrics, startedAt, endedAt }: TrialRecord): string {
  const numbers = Object.entries(metrics)
    .slice(0, 3)
    .map(([name, { value, unit }]) => `${name} ${formatValue(value, unit)}`);
  const detail = reason ?? numbers.join(', ');
  return `${id} ${status}${took({ startedAt, endedAt })}${detail ? `: ${detail}` : ''}`;
}

function liveLine(): ReturnType<typeof createLogUpdate> | undefined {
  const { stderr } = process;
  if (!stderr.isTTY) return undefined;
  // A terminal made by `script` or `docker run -t` may have no size, and then nothing would be drawn.
  stderr.rows ||= 24;
  stderr.columns ||= 80;
  return createLogUpdate(stderr, { showCursor: true });
}

/** Follows a run through its store: a line for each thing that happens and, on a terminal, a live line below them. */
export class Progress {
  private readonly run: RunRef;
  private readonly live = liveLine();
  private readonly said = new Set<string>();
  private readonly waits = new Map<string, { on: string; since: number }>();
  private readonly since: number;
  private trials: TrialRecord[] = [];
  private phases: string[] = [];
  private ended = 0;
  private frame = 0;

  constructor(run: RunRef) {
    this.run = run;
    this.since = run.world.clock.now();
  }

  /** Says a line, unless it has been said. */
  say(line: string): void {
    if (this.said.has(line)) return;
    this.said.add(line);
    this.live?.clear();
    warn(line);
  }

  waiting(step: string, on: string | undefined): void {
    if (on === undefined) this.waits.delete(step);
    else if (this.waits.get(step)?.on !== on) this.waits.set(step, { on, since: this.run.world.clock.now() });
  }

  /** Looks every `everyMs` until `over`, and once more. It throws once its looks have failed for `patienceMs`. */
  async follow(
    everyMs: number,
    over: AbortSignal,
    onLook?: (record: RunRecord | undefined) => Promise<void>,
    patienceMs: number = Number.POSITIVE_INFINITY,
  ): Promise<void> {
    const { clock } = this.run.world;
    let failingSince: number | undefined;
    for (let last = false; !last; await clock.sleep(everyMs, over)) {
      last = over.aborted;
      try {
        const record = await this.look(onLook !== undefined || this.trials.length === 0);
        await onLook?.(record);
        failingSince = undefined;
      } catch (error) {
        failingSince ??= clock.now();
        if (clock.now() - failingSince > patienceMs) {
          this.live?.clear();
          throw error;
        }
        this.say(`Cannot read the run's progress: ${messageOf(error)}`);
      }
    }
    this.live?.clear();
  }

  private async look(withRecord: boolean): Promise<RunRecord | undefined> {
    const { world, id, state } = this.run;
    const record = withRecord ? await readRun(world.results.blobs, id) : undefined;
    if (record && this.trials.length === 0)
      this.trials = record.trials.map((trial) => ({ ...trial, status: 'pending' }));
    for (const note of record?.notes ?? []) this.say(note);
    for (const { name, status, detail } of record?.checks ?? [])
      if (status === 'not-made') this.say(`Not checked: ${name}: ${detail}`);

    const before = this.trials;
    this.trials = await currentTrials(world.results.blobs, id, before);
    for (const [index, trial] of this.trials.entries()) {
      if (trial !== before[index] && hasEnded(trial))
        this.say(`[${++this.ended}/${this.trials.length}] ${trialLine(trial)}`);
    }
    if (record?.target === 'eks') this.showPhases(record, await state.all<Phase>('phases'));
    this.draw();
    return record;
  }

  private showPhases({ status }: RunRecord, phases: Phase[]): void {
    const label = ({ name, pool }: Phase): string => (pool ? `${name} (${pool})` : name);
    for (const phase of phases) {
      if (phase.endedAt) this.say(`${label(phase)} done${took(phase)}`);
    }
    this.phases = status === 'running' ? phases.filter(({ endedAt }) => !endedAt).map(label) : ['teardown'];
    if (status !== 'running')
      this.say(`The run ${status === 'cancelled' ? 'was ' : ''}${status}. Its results are stored; tearing down.`);
  }

  private draw(): void {
    const now = this.run.world.clock.now();
    const waits = [...this.waits.values()].filter(({ since }) => this.live || now - since > NOTABLE_WAIT_MS);
    const lines = waits.map(({ on }) => `Waiting for ${on}`);
    if (!this.live) for (const line of lines) this.say(line);
    const running = this.trials.filter(({ status }) => status === 'running').map(({ id }) => id);
    const doing = [...this.phases, ...running, ...lines].slice(0, 4).join(', ');
    const spinner = SPINNER[this.frame++ % SPINNER.length];
    this.live?.(
      printable(
        `${spinner} ${formatDuration(Math.floor((now - this.since) / 1000))}  ${this.ended}/${this.trials.length} trials  ${doing}`,
      ),
    );
  }
}
