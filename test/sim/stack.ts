import { readFileSync } from 'node:fs';
import { FUNCTIONS } from '../../lib/infra/function-specs.ts';
import { runKey } from '../../lib/results/layout.ts';
import { PARTITION_KEY, SORT_KEY } from '../../lib/results/table.ts';
import { DEPLOYMENT_VARIABLE, DROP_ZONE } from '../../lib/runtime/deployment.ts';
import { configChangedPattern, executionEndedPattern, SWEEP_PERIOD_MINUTES } from '../../lib/triggers/rules.ts';
import { outsideOf, resultsOf } from './world.ts';

const steps = new Map();
let workflow = null;

async function stepOf(name, clock) {
  if (!steps.has(name)) steps.set(name, (await clock.hold(import(`../../lambdas/${name}.ts`))).step);
  return steps.get(name);
}

function definitionOf(machine) {
  workflow ??= JSON.parse(readFileSync(new URL('../../dist/workflow.json', import.meta.url), 'utf8'));
  return workflow[machine];
}

/** One deployment of eksbench in a simulated account: what `cdk deploy` would have made, and a user's view of it. */
export class Stack {
  /** `{function, level, message, details}` for each line that a Lambda has logged. */
  logs = [];
  /** Whether the scheduled sweep fires. */
  sweeps = true;

  /** `overrides` are fields of the Deployment. */
  constructor(sim, { name = 'eksbench', ...overrides } = {}) {
    const { account, region } = sim;
    const role = (kind) => `arn:aws:iam::${account}:role/${name}-${kind}`;
    const machine = (kind) => `arn:aws:states:${region}:${account}:stateMachine:${name}-${kind}`;
    Object.assign(this, { sim, name, role });
    this.deployment = {
      ...{ id: name, account, region, partition: 'aws', bucket: `${name}-results`, table: `${name}-index` },
      topicArn: `arn:aws:sns:${region}:${account}:${name}`,
      ...{ runMachineArn: machine('run'), poolMachineArn: machine('pool') },
      roles: {
        ...{ cluster: role('control-plane'), node: role('node'), job: role('job'), scheduler: role('scheduler') },
        clusterAdmins: [role('kubernetes')],
      },
      ...{ publicAccessCidrs: [], datasetBuckets: ['datasets'], maxConcurrentRuns: 3 },
      ...{ scheduleGroup: name, scheduleTargetArn: this.functionArn('schedule-fired') },
      ...sim.createNetwork(overrides.vpcId && { vpcId: overrides.vpcId, subnetIds: overrides.subnetIds }),
      ...overrides,
    };
    this.configure({});
    this.results = resultsOf(sim.cloud.clients({ unseen: true, roleArn: role('test') }), this.deployment);
    this.#provision();
  }

  /** Changes what the functions are told about their deployment. */
  configure(fields) {
    this.env = { [DEPLOYMENT_VARIABLE]: JSON.stringify(Object.assign(this.deployment, fields)) };
  }

  functionArn(name) {
    return `arn:aws:lambda:${this.sim.region}:${this.sim.account}:function:${this.name}-${name}`;
  }

  /** Who a function is to AWS. Any other name is a user, outside the VPC. */
  caller(name) {
    const inVpc = FUNCTIONS[name]?.kind === 'kubernetes';
    const securityGroupIds = inVpc ? [this.deployment.securityGroupId] : [];
    return { name, roleArn: this.role(FUNCTIONS[name]?.kind ?? name), inVpc, securityGroupIds };
  }

  /** A World in which to call a step or a target's function directly, as the function `name`. */
  world(name) {
    const caller = this.caller(name);
    const aws = this.sim.cloud.clients(caller);
    return this.#world(caller, Infinity, aws, resultsOf(aws, this.deployment));
  }

  #world(caller, deadline, aws, results) {
    const write = (level) => (message, details) => this.logs.push({ function: caller.name, level, message, details });
    const log = { info: write('info'), warn: write('warn') };
    return { ...outsideOf(this.sim, caller), env: this.env, log, aws, results, deadline };
  }

  #environment(name) {
    let current = null;
    const aws = this.sim.cloud.clients(this.caller(name), () => current);
    const results = resultsOf(aws, this.deployment);
    return async (caller, deadline, event) => {
      current = caller;
      const step = await stepOf(name, this.sim.clock);
      return step(this.#world(caller, deadline, aws, results), event);
    };
  }

  #provision() {
    const { sim, deployment } = this;
    for (const bucket of [deployment.bucket, ...deployment.datasetBuckets]) sim.s3.createBucket(bucket);
    sim.dynamodb.createTable(deployment.table, [PARTITION_KEY, SORT_KEY]);
    sim.sns.topics.add(deployment.topicArn);
    sim.scheduler.createGroup(deployment.scheduleGroup);
    for (const [name, { timeoutSeconds }] of Object.entries(FUNCTIONS)) {
      const start = () => this.#environment(name);
      sim.lambda.add({ ...this.caller(name), arn: this.functionArn(name), timeoutMs: timeoutSeconds * 1000, start });
    }
    const resolve = (name) => (name === 'pool' ? deployment.poolMachineArn : this.functionArn(name));
    sim.machines.add(deployment.runMachineArn, () => definitionOf('run'), resolve);
    sim.machines.add(deployment.poolMachineArn, () => definitionOf('pool'), resolve);

    const rule = (name, { detailType, ...pattern }) =>
      sim.events.addRule({ ...pattern, 'detail-type': detailType }, (event) =>
        sim.lambda.invokeAsync(this.functionArn(name), event),
      );
    this.removeRules = [
      rule('config-changed', configChangedPattern(deployment.bucket)),
      rule('execution-ended', executionEndedPattern(deployment.runMachineArn)),
    ];
    const sweepLater = () =>
      sim.clock.after(SWEEP_PERIOD_MINUTES * 60_000, () => {
        if (this.sweeps) this.sweep();
        sweepLater();
      });
    sweepLater();
  }

  /** Puts a file in the drop zone. An object is written as JSON, which is YAML too. */
  drop(path, content) {
    const body = typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content);
    return this.sim.s3.put(this.deployment.bucket, `${DROP_ZONE}${path}`, body);
  }

  /** Drops side files and a config, waits until all is quiet, and gives the run's record. */
  async run(config, files = {}) {
    const earlier = new Set(this.runIds());
    for (const [path, content] of Object.entries(files)) this.drop(path, content);
    this.drop('config.yaml', config);
    await this.sim.settle();
    const started = this.runIds().filter((id) => !earlier.has(id));
    if (started.length !== 1) throw new Error(`${started.length} runs were recorded: ${this.sim.failures()}`);
    return this.record(started[0]);
  }

  leftovers() {
    return this.sim.leftovers();
  }

  /** Runs the scheduled sweep now. */
  sweep() {
    const event = { source: 'aws.events', 'detail-type': 'Scheduled Event', detail: {} };
    return this.sim.lambda.invokeAsync(this.functionArn('sweep'), event);
  }

  /** Acts as `cdk destroy` does: the triggers go, then the guard is asked until it is done. Rejects if it fails. */
  async destroy(properties = {}) {
    for (const remove of this.removeRules) remove();
    let event = { RequestType: 'Delete', ResourceProperties: properties };
    while (!event.IsComplete) {
      event = { ...event, ...(await this.sim.lambda.invoke(this.functionArn('stack-deleted'), event)) };
      await this.sim.clock.sleep(30_000);
    }
    this.sweeps = false;
  }

  /** The text of a run's file. */
  file(runId, path) {
    return this.sim.s3.text(this.deployment.bucket, runKey(runId, path));
  }

  runIds() {
    const keys = this.sim.s3.keys(this.deployment.bucket, 'runs/');
    return keys.flatMap((key) => /^runs\/([^/]+)\/run\.json$/.exec(key)?.[1] ?? []);
  }

  record(runId) {
    return JSON.parse(this.file(runId, 'run.json') ?? 'null');
  }

  records() {
    return this.runIds().map((id) => this.record(id));
  }

  /** The executions of the `run` or `pool` machine, oldest first. */
  executions(machine = 'run') {
    const arn = this.deployment[`${machine}MachineArn`];
    return [...this.sim.machines.executions.values()].filter(({ stateMachineArn }) => stateMachineArn === arn);
  }

  /** The events of a run's executions, its pools' included, in order of time. */
  history(runId) {
    const own = [...this.executions(), ...this.executions('pool')].filter(({ name }) => name.includes(runId));
    return own.flatMap(({ history }) => history).sort((a, b) => a.at - b.at);
  }
}
