import { computeServices } from './aws/index.ts';
import { VirtualClock } from './clock.ts';
import { Cloud } from './cloud.ts';
import { eksClusters } from './kubernetes/eks-clusters.ts';
import { Workloads } from './kubernetes/workloads.ts';
import { dynamoDbService } from './services/dynamodb.ts';
import { eventBridgeService } from './services/eventbridge.ts';
import { lambdaService } from './services/lambda.ts';
import { s3Service } from './services/s3.ts';
import { schedulerService } from './services/scheduler.ts';
import { secretsManagerService } from './services/secrets-manager.ts';
import { snsService } from './services/sns.ts';
import { stepFunctionsService } from './services/step-functions.ts';
import { Stack } from './stack.ts';
import { upstream } from './upstream.ts';

const keyOf = ({ type, id }) => `${type} ${id}`;

/** One region of one AWS account, with its clusters and the internet, on a virtual clock. */
class Simulation {
  #standing = new Set();
  #networks = 0;

  constructor({ region = 'us-east-1', account = '111122223333', lambdaConcurrency, s3, lean = false, ...options }) {
    const clock = new VirtualClock();
    const compute = computeServices({ clock, region, account, ...options });
    const apiCallMs = compute.seconds.apiCall * 1000;
    const cloud = new Cloud({ clock, region, apiCallMs, credentials: compute.credentials, logCalls: !lean });
    const common = { clock, cloud, region, account, pageSize: options.pageSize };
    const events = eventBridgeService(common);
    const lambda = lambdaService({ clock, concurrency: lambdaConcurrency });
    Object.assign(this, { region, account, clock, compute, cloud, events, lambda });
    this.s3 = s3Service({ ...common, events, ...s3 });
    this.dynamodb = dynamoDbService(common);
    this.secrets = secretsManagerService(common);
    this.sns = snsService();
    this.scheduler = schedulerService({ ...common, lambda });
    this.machines = stepFunctionsService({ ...common, events, lambda, keepsHistory: !lean });
    this.workloads = new Workloads({ clock, s3: this.s3 });
    Object.assign(this, eksClusters(this), upstream(this));

    cloud.add(compute.services);
    cloud.add({
      S3: this.s3.operations,
      DynamoDB: this.dynamodb.operations,
      'Secrets Manager': this.secrets.operations,
      SNS: this.sns.operations,
      EventBridge: events.operations,
      Scheduler: this.scheduler.operations,
      SFN: this.machines.operations,
      Lambda: lambda.operations,
    });
    this.baseline();
  }

  deploy(options) {
    return new Stack(this, options);
  }

  /** A VPC for a deployment, or with `{vpcId, subnetIds}` only its security groups. */
  createNetwork(shared) {
    const isFirst = this.#networks++ === 0 && !shared;
    const { zones: _, ...network } = isFirst ? this.compute.network : this.adopt(() => this.compute.addNetwork(shared));
    return network;
  }

  /** Adds whatever `plant` creates to the baseline. */
  adopt(plant) {
    const earlier = new Set(this.compute.inventory().map(keyOf));
    const planted = plant();
    for (const key of this.compute.inventory().map(keyOf)) if (!earlier.has(key)) this.#standing.add(key);
    return planted;
  }

  /** What exists now is no leftover: call it after planting bystanders. */
  baseline() {
    this.#standing = new Set(this.compute.inventory().map(keyOf));
  }

  /** What the account holds beyond its baseline and the deployments' networks. */
  leftovers() {
    return this.compute.inventory().filter((resource) => !this.#standing.has(keyOf(resource)));
  }

  /** What has gone from the baseline. */
  missing() {
    const existing = new Set(this.compute.inventory().map(keyOf));
    return [...this.#standing].filter((key) => !existing.has(key));
  }

  /** A cluster's in-memory Kubernetes, by default the newest. It stays readable after the cluster is deleted. */
  kubernetes(name) {
    return name ? this.clusters.get(name) : [...this.clusters.values()].at(-1);
  }

  /** Resolves when no execution, function or event is under way. Rejects if the simulation itself fell short. */
  async settle() {
    await this.clock.quiet();
    const [defect] = [...this.cloud.defects, ...this.compute.unimplemented];
    if (defect) throw defect instanceof Error ? defect : new Error(`The simulation lacks ${defect}`);
  }

  /** Each different error that a function has ended with. */
  failures() {
    const failed = this.lambda.invocations.filter(({ error }) => error);
    return [...new Set(failed.map(({ caller, error }) => `${caller.name}: ${error.name}: ${error.message}`))];
  }
}

/**
 * Options: `model` (a timing model), `lambdaConcurrency`, `pageSize`, `s3` (see s3Service), `lean` (keep no call
 * log and no history), and those of computeServices.
 */
export const simulate = (options = {}) => new Simulation(options);
