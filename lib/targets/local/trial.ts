import { mkdirSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join, relative } from 'node:path';
import pMap from 'p-map';
import { RESTART_LIMIT } from '../../jobs/kind.ts';
import { type JobReplica, mayRestart, rendezvousEnv, replicasOf } from '../../jobs/replicas.ts';
import { serviceVariable } from '../../jobs/services.ts';
import type { Replica } from '../../metrics/spec.ts';
import type { Service, Workload } from '../../plan/plan.ts';
import { timestamp } from '../../runtime/clock.ts';
import type { JobEnd, Run, TrialPlan, Watch } from '../target.ts';
import { filesUnder } from './folders.ts';
import { answers, freePorts, HOST, isListening } from './network.ts';
import { describeExit, type Started, start } from './spawn.ts';
import { environmentOf, type Workspace } from './workspace.ts';

type Verdict = Pick<JobEnd, 'status' | 'reason' | 'replica'>;
const READY_POLL_MS = 50;

/** One trial's processes, from its services' start to its last output file. The first verdict stands. */
export class LocalTrial {
  private readonly run: Run;
  private readonly trial: TrialPlan;
  private readonly workspace: Workspace;
  private readonly watch: Watch;
  private readonly over = new AbortController();
  private readonly live = new Set<Started>();
  private readonly begun: Replica[] = [];
  private readonly facts: Omit<JobEnd, keyof Verdict> & Required<Pick<JobEnd, 'phases' | 'restarts'>> = {
    phases: [],
    restarts: 0,
  };
  private verdict: Verdict = { status: 'succeeded' };
  private lastOutputAt = 0;

  constructor(run: Run, trial: TrialPlan, workspace: Workspace, watch: Watch) {
    this.run = run;
    this.trial = trial;
    this.workspace = workspace;
    this.watch = watch;
  }

  get folder(): string {
    return join(this.workspace.scratch, 'trials', this.trial.id);
  }

  async execute(): Promise<JobEnd> {
    const cancel = (): void => this.decide({ status: 'cancelled' });
    if (this.watch.stop.aborted) cancel();
    this.watch.stop.addEventListener('abort', cancel);
    const decided = new Promise((resolve) => this.over.signal.addEventListener('abort', resolve));
    this.enter('Pending');
    try {
      if (!this.over.signal.aborted) await Promise.race([this.runAll(), decided]);
    } finally {
      this.decide({ status: 'succeeded' });
      await Promise.all([...this.live].map((started) => started.end()));
    }
    this.enter(this.verdict.status === 'succeeded' ? 'Completed' : 'Failed');
    await pMap(this.begun, (replica) => this.keepOutput(replica), { concurrency: 8 });
    return { ...this.verdict, ...this.facts };
  }

  private enter(name: string): void {
    this.facts.phases.push({ name, at: timestamp(this.run.world.clock) });
  }

  private decide(verdict: Verdict): void {
    if (this.over.signal.aborted) return;
    this.verdict = verdict;
    this.facts.endedAt = this.run.world.clock.now();
    this.over.abort();
  }

  private fail({ name }: Replica, why: string): void {
    this.decide({ status: 'failed', replica: name, reason: `${name} ${why}` });
  }

  private spawn(replica: Replica, { command = [], env }: Workload, extra: Record<string, string>): Started {
    const EKSBENCH_OUTPUT = join(this.folder, replica.name);
    mkdirSync(EKSBENCH_OUTPUT, { recursive: true });
    if (!this.begun.includes(replica)) this.begun.push(replica);
    const whole = environmentOf(this.run, this.trial, this.workspace, { ...extra, ...env, EKSBENCH_OUTPUT });
    const started = start(command, { cwd: this.workspace.cwd, env: whole }, (bytes) => {
      if (replica.role !== 'service') this.lastOutputAt = this.run.world.clock.now();
      return this.watch.capture.log(replica, bytes);
    });
    this.live.add(started);
    return started;
  }

  private async runAll(): Promise<void> {
    const { job, services } = this.trial.case;
    const addresses = services.flatMap(({ name, port }) => [
      [`${serviceVariable(name)}_HOST`, HOST],
      ...(port === undefined ? [] : [[`${serviceVariable(name)}_PORT`, String(port)]]),
    ]);
    const serviceEnv = Object.fromEntries(addresses);
    await Promise.all(services.map((service) => this.startService(service, serviceEnv)));

    const replicas = replicasOf(job);
    const ports = await freePorts(job.kind === 'tfjob' ? replicas.length : 1);
    const addressOf = ({ name }: Replica): { host: string; port: number } => ({
      host: HOST,
      port: ports[replicas.findIndex((replica) => replica.name === name)] ?? 0,
    });
    if (this.over.signal.aborted) return;
    const startedAt = this.run.world.clock.now();
    this.facts.startedAt = startedAt;
    if (job.tasks) this.facts.tasks = [];
    this.enter('Running');
    void this.enforceTimeouts(startedAt);
    const runOne = (replica: JobReplica): Promise<void> =>
      this.runReplica(replica, { ...serviceEnv, ...rendezvousEnv(job, replica, addressOf) });
    const concurrency = job.tasks ? job.roles[0]?.replicas : undefined;
    const helpers = Promise.all(replicas.filter(({ decides }) => !decides).map(runOne));
    const deciders = pMap(
      replicas.filter(({ decides }) => decides),
      runOne,
      { concurrency: concurrency ?? replicas.length },
    );
    await Promise.race([deciders, helpers.then(() => deciders)]);
  }

  private async runReplica(replica: Replica, env: Record<string, string>): Promise<void> {
    const { job } = this.trial.case;
    const { clock } = this.run.world;
    const role = job.roles.find(({ name }) => name === replica.role);
    while (role && !this.over.signal.aborted) {
      const createdAt = clock.now();
      const started = this.spawn(replica, role, env);
      const startedAt = clock.now();
      const code = await started.exited;
      const endedAt = clock.now();
      const again = code !== 0 && mayRestart(job, role.name, 'failure') && this.facts.restarts < RESTART_LIMIT;
      if (code !== 0 && !again) this.fail(replica, `ended with ${describeExit(code)}`);
      await started.end();
      this.live.delete(started);
      if (code === 0) this.facts.tasks?.push({ createdAt, startedAt, endedAt });
      if (!again || this.over.signal.aborted) return;
      this.facts.restarts += 1;
      this.watch.capture.restart(replica);
    }
  }

  private async startService(service: Service, env: Record<string, string>): Promise<void> {
    if (service.type !== 'container') return;
    const { clock } = this.run.world;
    const { port, ready } = service;
    const replica: Replica = { name: `service-${service.name}`, role: 'service', index: 0 };
    // The job would measure whatever is listening there instead.
    if (port !== undefined && (await isListening(port)))
      return this.fail(replica, `cannot start: port ${port} is in use`);
    if (this.over.signal.aborted) return;
    const failed = (why: unknown): void =>
      this.fail(replica, typeof why === 'number' ? `ended with ${describeExit(why)}` : String(why));
    this.spawn(replica, service, env).exited.then(failed, failed);

    const { startSeconds } = this.trial.case.timeouts;
    const deadline = clock.now() + startSeconds * 1000;
    while (
      port !== undefined &&
      !this.over.signal.aborted &&
      !(await (ready ? answers(port, ready) : isListening(port)))
    ) {
      if (clock.now() > deadline)
        this.fail(replica, `never started: it was not ready within startTimeout (${startSeconds} s)`);
      await clock.sleep(READY_POLL_MS, this.over.signal);
    }
  }

  private async enforceTimeouts(startedAt: number): Promise<void> {
    const { clock } = this.run.world;
    const { runSeconds = Number.POSITIVE_INFINITY, stallSeconds } = this.trial.case.timeouts;
    const deadline = startedAt + runSeconds * 1000;
    while (!this.over.signal.aborted) {
      const stalledAt = Math.max(startedAt, this.lastOutputAt) + stallSeconds * 1000;
      if (clock.now() >= deadline) this.decide({ status: 'timed-out', reason: `timed out after ${runSeconds} s` });
      if (clock.now() >= stalledAt)
        this.decide({ status: 'timed-out', reason: `stalled: no output from any replica for ${stallSeconds} s` });
      await clock.sleep(Math.min(deadline, stalledAt) - clock.now(), this.over.signal);
    }
  }

  /** A file that cannot be read fails this trial, and costs neither the other files nor the rest of the run. */
  private async keepOutput(replica: Replica): Promise<void> {
    const folder = join(this.folder, replica.name);
    for (const file of filesUnder(Buffer.from(folder))) {
      const path = relative(folder, file.toString());
      if (!path) continue;
      const handle = await open(file).catch(({ code }) => {
        const reason = `${replica.name}'s output ${path} cannot be read (${code})`;
        if (this.verdict.status === 'succeeded') this.verdict = { status: 'failed', replica: replica.name, reason };
      });
      if (handle) await this.watch.capture.output(replica, path, handle.createReadStream());
    }
  }
}
