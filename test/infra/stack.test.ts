import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { getLanguageService, TextDocument } from 'amazon-states-language-service';
import { Match } from 'aws-cdk-lib/assertions';
import { SubnetType, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import flags from 'aws-cdk-lib/recommended-feature-flags.json' with { type: 'json' };
import { AwsSolutionsChecks } from 'cdk-nag';
import { describe, expect, it } from 'vitest';
import { lambdaAssets } from '../../lib/infra/assets.ts';
import { FUNCTIONS } from '../../lib/infra/function-specs.ts';
import { stackFromContext } from '../../lib/infra/stack.ts';
import {
  createdBefore,
  deploymentIn,
  flatten,
  fromContext,
  functionNamed,
  inOwnStack,
  newApp,
  resourcesOf,
  statementsOf,
} from './synth.ts';

const NIGHTLY = { key: 'configs/nightly <a>.yaml', expression: 'cron(0 3 * * ? *)' };
const { stack, template } = fromContext({
  '@aws-cdk/core:validateAgainstDefaultRules': true,
  datasetBuckets: 'corpus, imagenet',
  schedules: JSON.stringify([NIGHTLY]),
  notificationEmail: 'ml-infra@example.com',
  maxConcurrentRuns: '5',
  zones: 'use1-az3,use1-az4,us-east-1b',
});
const only = (type, pattern = /./) => {
  const found = resourcesOf(template, type).filter(({ id }) => pattern.test(id));
  expect(found).toHaveLength(1);
  return found[0];
};
const NAMES = Object.keys(FUNCTIONS);

describe('the stack', () => {
  it('looks nothing up, so it needs no credentials', () => {
    expect(stack.node.root.synth().manifest.missing).toBeUndefined();
  });

  it('passes cdk-nag', () => {
    expect(new AwsSolutionsChecks().validateScope(stack).violations).toEqual([]);
  });

  it('gives the CLI outputs whose keys end in their names', () => {
    const outputs = template.toJSON().Outputs;
    for (const name of ['BucketName', 'TableName', 'RunMachineArn', 'SweepFunctionName', 'DropZone']) {
      expect(Object.keys(outputs).filter((key) => key.endsWith(name))).toHaveLength(1);
    }
    expect(flatten(outputs.BenchDropZone.Value)).toBe(`s3://${only('AWS::S3::Bucket').id}/configs/`);
  });

  it.each(NAMES)('runs %s from the built asset', (name) => {
    const lambda = functionNamed(template, name);
    expect(lambda.Runtime).toBe('nodejs24.x');
    expect(existsSync(join(lambdaAssets(), `${name}.mjs`))).toBe(true);
    expect(lambda.ReservedConcurrentExecutions).toBeUndefined();
  });

  it('puts only the functions that talk to Kubernetes in the VPC, with helm on their PATH', () => {
    const inside = NAMES.filter((name) => functionNamed(template, name).VpcConfig);
    expect(inside).toEqual(['install-addons', 'stage-dataset', 'launch-job', 'poll-status', 'clear-cluster']);
    for (const name of inside) {
      const { Layers, Architectures, Environment, Role } = functionNamed(template, name);
      expect([Layers.length, Architectures]).toEqual([1, ['x86_64']]);
      expect(Environment.Variables.PATH).toContain('/opt/helm');
      expect(deploymentIn(template).roles.clusterAdmins).toEqual([flatten(Role)]);
    }
  });

  it('tells the functions the names that its resources really get', () => {
    const deployment = deploymentIn(template);
    const machines = resourcesOf(template, 'AWS::StepFunctions::StateMachine').map((each) => each.StateMachineName);
    expect(machines).toContain(deployment.runMachineArn.split(':').at(-1));
    expect(machines).toContain(deployment.poolMachineArn.split(':').at(-1));
    expect(deployment.scheduleTargetArn.split(':').at(-1)).toBe(functionNamed(template, 'schedule-fired').FunctionName);
    expect(deployment).toMatchObject({
      datasetBuckets: ['corpus', 'imagenet'],
      maxConcurrentRuns: 5,
      publicAccessCidrs: [],
    });
  });

  it('keeps a private, versioned bucket and a recoverable table', () => {
    expect(only('AWS::S3::Bucket')).toMatchObject({
      DeletionPolicy: 'RetainExceptOnCreate',
      VersioningConfiguration: { Status: 'Enabled' },
      PublicAccessBlockConfiguration: { BlockPublicAcls: true, BlockPublicPolicy: true, RestrictPublicBuckets: true },
      BucketEncryption: expect.anything(),
      NotificationConfiguration: { EventBridgeConfiguration: { EventBridgeEnabled: true } },
    });
    expect(only('AWS::S3::BucketPolicy')).toMatchObject({
      DeletionPolicy: 'RetainExceptOnCreate',
      PolicyDocument: { Statement: [{ Effect: 'Deny', Condition: { Bool: { 'aws:SecureTransport': 'false' } } }] },
    });
    expect(only('AWS::DynamoDB::Table')).toMatchObject({
      DeletionPolicy: 'RetainExceptOnCreate',
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
    });
  });

  it('has a subnet in each zone asked for, and one NAT gateway outside the zone that EKS refuses', () => {
    const zoneOf = (subnet) => subnet.AvailabilityZoneId ?? subnet.AvailabilityZone;
    const subnets = resourcesOf(template, 'AWS::EC2::Subnet');
    const byId = (id) => subnets.find((subnet) => subnet.id === id);
    expect(deploymentIn(template).subnetIds.map(byId).map(zoneOf)).toEqual(['use1-az3', 'use1-az4', 'us-east-1b']);
    expect(zoneOf(byId(only('AWS::EC2::NatGateway').SubnetId.Ref))).toBe('use1-az4');
  });

  it('starts a scheduled config by its key', () => {
    const { ScheduleExpression, Target } = only('AWS::Scheduler::Schedule');
    expect(ScheduleExpression).toBe(NIGHTLY.expression);
    expect(JSON.parse(Target.Input)).toMatchObject({ key: NIGHTLY.key, owner: 'stack' });
  });

  it('sends every alarm to a topic that alarms may publish to', () => {
    const alarms = resourcesOf(template, 'AWS::CloudWatch::Alarm');
    expect(alarms.map(({ AlarmActions }) => AlarmActions)).toEqual(
      Array(5).fill([{ Ref: only('AWS::SNS::Topic').id }]),
    );
    expect(only('AWS::CloudWatch::Alarm', /Leak/)).toMatchObject({
      Namespace: 'eksbench',
      MetricName: 'LeakedRuns',
      Dimensions: [{ Name: 'Deployment', Value: deploymentIn(template).id }],
    });
    expect(only('AWS::CloudWatch::Alarm', /Sweep/).TreatMissingData).toBe('breaching');
    const { Threshold, Metrics } = only('AWS::CloudWatch::Alarm', /NatTraffic/);
    const Dimensions = [{ Name: 'NatGatewayId', Value: { Ref: only('AWS::EC2::NatGateway').id } }];
    const hourly = { MetricStat: { Period: 3600, Stat: 'Sum', Metric: { Namespace: 'AWS/NATGateway', Dimensions } } };
    expect([Threshold, Metrics]).toMatchObject([500e9, [{ Expression: 'down + up' }, hourly, hourly]]);
    const fromAlarms = Match.objectLike({ Effect: 'Allow', Principal: { Service: 'cloudwatch.amazonaws.com' } });
    template.hasResourceProperties('AWS::SNS::TopicPolicy', {
      PolicyDocument: { Statement: Match.arrayWith([fromAlarms]) },
    });
    expect(only('AWS::SNS::Subscription').Endpoint).toBe('ml-infra@example.com');
  });

  it('is destroyed triggers first, then the guard, then all that a teardown needs', () => {
    const guard = only('Custom::EksbenchDestroyGuard').id;
    const survivors = createdBefore(template, guard);
    const goFirst = Object.keys(template.toJSON().Resources).filter((id) => id !== guard && !survivors.has(id));
    expect(goFirst).toContain(only('AWS::Events::Rule', /ConfigChanged/).id);
    expect(goFirst).toContain(only('AWS::Scheduler::Schedule').id);
    for (const id of goFirst) {
      expect(id).toMatch(/Starters/);
      expect(createdBefore(template, id)).toContain(guard);
    }
  });

  it.each(['run', 'pool'])('has a %s machine that the States Language validator accepts', async (name) => {
    const { DefinitionString } = only('AWS::StepFunctions::StateMachine', new RegExp(`Machines${name}`));
    const validate = (text) => {
      const service = getLanguageService({});
      const document = TextDocument.create('file:///machine.asl.json', 'asl', 0, text);
      return service.doValidation(document, service.parseJSONDocument(document));
    };
    const text = flatten(DefinitionString);
    expect(await validate(text)).toEqual([]);
    expect(await validate(text.replace('"Next":"', '"Next":"no '))).not.toEqual([]);
  });
});

describe('the roles', () => {
  const allowed = (name) => statementsOf(template, name).filter(({ Effect }) => Effect === 'Allow');
  const granting = (name, pattern) => allowed(name).filter(({ actions }) => actions.some((each) => pattern.test(each)));
  const holders = (pattern) => [
    ...new Set(NAMES.filter((n) => granting(n, pattern).length).map((n) => FUNCTIONS[n].kind)),
  ];

  it("fit IAM's limit on inline policies, with the longest names", () => {
    const longest = fromContext({ stackName: 'a'.repeat(60), zones: 7 }).template;
    // How much longer the names that CloudFormation makes up are than the logical ids that stand for them here.
    const GENERATED = 650;
    const resolve = (_, value) =>
      value.Ref || value['Fn::Join'] || value['Fn::GetAtt']
        ? flatten(value).replaceAll('us-east-2', 'ap-southeast-3')
        : value;
    for (const name of NAMES) {
      const statements = statementsOf(longest, name).map(({ actions, resources, ...statement }) => statement);
      expect(JSON.stringify(statements, resolve).length + GENERATED, name).toBeLessThan(10_240);
    }
  });

  it('delete compute and storage only under a condition', () => {
    const deleting = /^(ec2|eks|fsx|elastic\w+|autoscaling):(Delete|Terminate)/;
    expect(holders(deleting)).toEqual(['nodes', 'kubernetes', 'teardown']);
    for (const { Condition, actions } of ['release-nodes', 'teardown'].flatMap((name) => granting(name, deleting))) {
      expect(Condition, actions.join()).toBeDefined();
    }
    expect(statementsOf(template, 'poll-status').filter(({ Effect }) => Effect === 'Deny')).toMatchObject([
      { actions: expect.arrayContaining(['ec2:DeleteNetworkInterface']), resources: ['*'] },
    ]);
  });

  it('read only the secrets under eksbench/, and only where a step needs them', () => {
    expect(holders(/^secretsmanager:/)).toEqual(['plan', 'kubernetes']);
    for (const { resources } of NAMES.flatMap((name) => granting(name, /^secretsmanager:/))) {
      expect(resources).toEqual(['arn:aws:secretsmanager:us-east-2:111122223333:secret:eksbench/*']);
    }
  });

  it('pass only roles of this stack', () => {
    const passed = NAMES.flatMap((name) => granting(name, /^iam:PassRole/)).flatMap(({ resources }) => resources);
    const { cluster, node, job, scheduler } = deploymentIn(template).roles;
    expect(new Set(passed)).toEqual(new Set([cluster, node, job, scheduler]));
  });

  it('cannot write to the drop zone, which is all that the trigger listens to', () => {
    const { bucket } = deploymentIn(template);
    const written = NAMES.flatMap((name) => granting(name, /^s3:(Put|Delete)/)).flatMap(({ resources }) => resources);
    const prefixes = written.filter((arn) => arn.includes(bucket)).map((arn) => arn.split('/')[1]);
    expect(new Set(prefixes)).toEqual(new Set(['runs', 'active', 'leases']));
    expect(only('AWS::Events::Rule', /ConfigChanged/).EventPattern.detail.object).toEqual({
      key: [{ prefix: 'configs/' }],
    });
  });
});

describe("in a user's app", () => {
  const theirs = inOwnStack(
    (scope) => ({
      vpc: new Vpc(scope, 'Network'),
      bucket: Bucket.fromBucketName(scope, 'Results', 'their-results'),
      datasetBuckets: [new Bucket(scope, 'Data')],
      clusterAdmins: ['arn:aws:iam::111122223333:role/Admin'],
    }),
    flags,
  );

  it('uses their private subnets and their bucket', () => {
    const deployment = deploymentIn(theirs.template);
    theirs.template.resourceCountIs('AWS::EC2::VPC', 1);
    expect(deployment.subnetIds).toEqual([
      expect.stringContaining('PrivateSubnet1'),
      expect.stringContaining('PrivateSubnet2'),
    ]);
    expect(deployment).toMatchObject({ bucket: 'their-results', datasetBuckets: [expect.stringMatching(/^Data/)] });
    expect(deployment.roles.clusterAdmins).toContain('arn:aws:iam::111122223333:role/Admin');
    theirs.template.hasResourceProperties('Custom::S3BucketNotifications', { Managed: false });
    expect(deployment.id).not.toBe(deploymentIn(template).id);
  });

  it("never clears their VPC of others' endpoints", () => {
    const clears = (of) =>
      statementsOf(of, 'stack-deleted').some(({ actions }) => actions.includes('ec2:DeleteVpcEndpoints'));
    const [guard] = resourcesOf(theirs.template, 'Custom::EksbenchDestroyGuard');
    expect([clears(theirs.template), guard.OwnVpcId]).toEqual([false, undefined]);
    expect([clears(template), only('Custom::EksbenchDestroyGuard').OwnVpcId]).toEqual([
      true,
      { Ref: only('AWS::EC2::VPC').id },
    ]);
  });

  it('refuses a VPC with only public subnets', () => {
    const subnetConfiguration = [{ name: 'public', subnetType: SubnetType.PUBLIC }];
    expect(() => inOwnStack((scope) => ({ vpc: new Vpc(scope, 'Net', { subnetConfiguration }) }))).toThrow(
      'only public subnets',
    );
  });
});

describe('settings', () => {
  it('take a VPC and a bucket by name', () => {
    const given = fromContext({
      vpcId: 'vpc-0a1b2c3d',
      subnetIds: 'subnet-0000000a,subnet-0000000b',
      bucket: 'their-results',
    }).template;
    given.resourceCountIs('AWS::EC2::VPC', 0);
    expect(deploymentIn(given)).toMatchObject({
      vpcId: 'vpc-0a1b2c3d',
      subnetIds: ['subnet-0000000a', 'subnet-0000000b'],
      bucket: 'their-results',
    });
  });

  it.each([
    [{ datasetBuckets: 's3://data/c4' }, /datasetBuckets.0: expected a bucket's name.*s3:\/\/data\/c4/],
    [{ datasetBuckets: '*' }, /expected a bucket's name/],
    [{ maxConcurrentRuns: 'many' }, /maxConcurrentRuns: .*"many"/],
    [{ zones: 'use1-az3,use1-az1' }, /EKS needs two zones besides use1-az3/],
    [{ zones: '1' }, /zones: /],
    [{ vpcId: 'vpc-1' }, /vpcId and subnetIds together/],
    [{ vpcId: 'vpc-1', subnetIds: 'subnet-1' }, /two zones/],
    [{ schedules: [{ key: 'nightly.yaml', expression: 'rate(1 day)' }] }, /a key under configs\//],
    [{ schedules: '[{key' }, /is not JSON/],
  ])('refuse %j', (context, message) => {
    expect(() => stackFromContext(newApp(context))).toThrow(message);
  });
});
