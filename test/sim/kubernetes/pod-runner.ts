import { createHash } from 'node:crypto';
import { ContainerLog } from './container-log.ts';

const RESTART_BACKOFF_MS = 10_000;
const isSidecar = (container) => container.restartPolicy === 'Always';
const digests = new Map();

function imageId(image) {
  if (!digests.has(image)) digests.set(image, createHash('sha256').update(image).digest('hex'));
  return `${image.replace(/(:[^:/]+)?(@.*)?$/, '')}@sha256:${digests.get(image)}`;
}

/** The kubelet's work for one pod: volumes, pulls, init containers, containers, and their status. */
export class PodRunner {
  /** By container name: `{spec, state, lastState?, restartCount, behaviour?, log?, previousLog?, finish?}`. */
  containers = new Map();
  /** What the pod's containers have written, by path. */
  files = new Map();
  #timers = [];
  #halted = false;
  #failed = false;

  constructor(cluster, pod, machine) {
    Object.assign(this, { cluster, pod, machine, store: cluster.store, clock: cluster.clock });
    const { initContainers = [], containers } = pod.spec;
    const reason = initContainers.length > 0 ? 'PodInitializing' : 'ContainerCreating';
    for (const spec of [...initContainers, ...containers]) {
      this.containers.set(spec.name, { spec, state: { waiting: { reason } }, restartCount: 0 });
    }
    this.inits = initContainers.map(({ name }) => this.containers.get(name));
    this.mains = containers.map(({ name }) => this.containers.get(name));
    this.startTime = this.store.time();
    this.#publish();
    this.#run();
  }

  /** Nothing more happens in this pod. */
  halt() {
    this.#halted = true;
    for (const cancel of this.#timers.splice(0)) cancel();
  }

  /** Sends SIGTERM, which a container's first process ignores unless its behaviour has `stopSeconds`. */
  terminate(graceSeconds, done) {
    this.halt();
    const running = () => [...this.containers.values()].filter(({ state }) => state.running);
    if (running().length === 0) return done();
    for (const container of running()) {
      const seconds = container.behaviour.stopSeconds ?? Infinity;
      this.#after(Math.min(seconds, graceSeconds) * 1000, () => {
        this.#exit(container, { exitCode: seconds <= graceSeconds ? 143 : 137 });
        this.#publish();
        if (running().length === 0) done();
      });
    }
  }

  /** Ends the pod as the kubelet does when it evicts one. */
  fail(reason, message) {
    this.halt();
    for (const container of this.containers.values()) this.#exit(container, { exitCode: 137 });
    this.#failed = true;
    this.#publish({ reason, message });
  }

  #after(ms, fire) {
    this.#timers.push(this.clock.after(ms, fire));
  }

  /** Never resolves in a halted pod. */
  #when(promise) {
    return new Promise((resolve) => promise.then((value) => this.#halted || resolve(value)));
  }

  async #run() {
    const { cluster, pod } = this;
    const unmountable = (why) => this.store.record(pod, 'Warning', 'FailedMount', why);
    await this.#when(cluster.until(() => cluster.mountProblem(pod), unmountable));
    for (const container of this.inits) {
      await this.#prepare(container);
      const ended = this.#start(container);
      if (!isSidecar(container.spec) && (await ended) !== 0) return;
    }
    for (const container of this.mains) await this.#prepare(container);
    await new Promise((resolve) => this.#after(cluster.startDelayMs(pod), resolve));
    for (const container of this.mains) this.#start(container);
  }

  async #prepare(container) {
    const { cluster, pod } = this;
    const block = (reason) => (message) => {
      container.state = { waiting: { reason, message } };
      this.store.record(pod, 'Warning', 'Failed', message);
      this.#publish();
    };
    const refusal = cluster.workloads.pullError(container.spec.image);
    if (refusal) {
      block('ErrImagePull')(refusal);
      this.#after(RESTART_BACKOFF_MS, () => block('ImagePullBackOff')(`Back-off pulling image: ${refusal}`));
      return new Promise(() => {});
    }
    await this.#when(this.machine.pull(container.spec.image));
    await this.#when(cluster.until(() => cluster.envProblem(pod, container.spec), block('CreateContainerConfigError')));
  }

  /** Resolves with the exit code, once the container will not be started again. */
  #start(container) {
    const behaviour = this.cluster.workloads.behaviourOf(this.pod, container.spec, this);
    Object.assign(container, { behaviour, previousLog: container.log, log: new ContainerLog(this.clock, behaviour) });
    container.state = { running: { startedAt: this.store.time() } };
    this.#publish();
    return new Promise((resolve) => {
      container.finish = (outcome) => {
        if (!this.#exit(container, outcome)) return;
        const { exitCode } = container.state.terminated;
        const policy = container.spec.restartPolicy ?? this.pod.spec.restartPolicy ?? 'Always';
        const initDone = exitCode === 0 && this.inits.includes(container) && !isSidecar(container.spec);
        if (policy === 'Never' || (policy === 'OnFailure' && exitCode === 0) || initDone) {
          this.#failed ||= exitCode !== 0 && this.inits.includes(container);
          this.#stopSidecars();
          resolve(exitCode);
        } else this.#restart(container, resolve);
        this.#publish();
      };
      this.#after(behaviour.seconds * 1000, () => container.finish(behaviour));
    });
  }

  #restart(container, resolve) {
    container.lastState = container.state;
    container.state = { waiting: { reason: 'CrashLoopBackOff' } };
    this.#after(Math.min(300_000, RESTART_BACKOFF_MS * 2 ** container.restartCount), () => {
      container.restartCount++;
      resolve(this.#start(container));
    });
  }

  #stopSidecars() {
    if (!this.#failed && !this.mains.every(({ state }) => state.terminated)) return;
    this.terminate(this.pod.spec.terminationGracePeriodSeconds ?? 30, () => {});
  }

  #exit(container, { exitCode = 0, reason = exitCode === 0 ? 'Completed' : 'Error', message }) {
    if (!container.state.running) return false;
    const { startedAt } = container.state.running;
    container.state = { terminated: { exitCode, reason, message, startedAt, finishedAt: this.store.time() } };
    container.log.end();
    return true;
  }

  #phase() {
    const all = [...this.containers.values()];
    if (all.some(({ state }) => state.running)) return this.mains.some(({ log }) => log) ? 'Running' : 'Pending';
    if (this.#failed) return 'Failed';
    if (!this.mains.every(({ state }) => state.terminated))
      return this.mains.some(({ log }) => log) ? 'Running' : 'Pending';
    return this.mains.every(({ state }) => state.terminated.exitCode === 0) ? 'Succeeded' : 'Failed';
  }

  #publish(more) {
    const statusOf = ({ spec: { name, image }, state, lastState = {}, restartCount, log }) => ({
      ...{
        name,
        image,
        state,
        lastState,
        restartCount,
        ready: Boolean(state.running),
        started: Boolean(state.running),
      },
      imageID: log ? imageId(image) : '',
      containerID: log && `containerd://${this.pod.metadata.uid}-${name}-${restartCount}`,
    });
    const ready = this.mains.every(({ state }) => state.running) ? 'True' : 'False';
    this.store.setStatus(this.pod, {
      phase: this.#phase(),
      startTime: this.startTime,
      conditions: [
        { type: 'PodScheduled', status: 'True', lastTransitionTime: this.startTime },
        { type: 'Ready', status: ready },
      ],
      initContainerStatuses: this.inits.length > 0 ? this.inits.map(statusOf) : undefined,
      containerStatuses: this.mains.map(statusOf),
      ...more,
    });
  }
}
