import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { EC2 } from '@aws-sdk/client-ec2';
import { EventBridge } from '@aws-sdk/client-eventbridge';
import { expect, it } from 'vitest';
import { eksbench, folderWith } from '../cli/cli.ts';

const ROOT = join(import.meta.dirname, '../..');
const endpoint = process.env.MOTO_URL;
const region = 'eu-west-1';
const credentials = { accessKeyId: 'testing', secretAccessKey: 'testing' };
const env = {
  AWS_ACCESS_KEY_ID: credentials.accessKeyId,
  AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
  AWS_REGION: region,
  AWS_ENDPOINT_URL: endpoint,
  // moto finds the bucket in a template's path only under this host name.
  AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION: endpoint.replace('127.0.0.1', 'localhost'),
};

const cdk = (args, more = env) =>
  promisify(execFile)(join(ROOT, 'node_modules/.bin/cdk'), ['--no-notices', ...args], {
    cwd: ROOT,
    env: { ...process.env, ...more },
  });

/** moto runs a custom resource's Lambda only in Docker, and without it waits for ever. */
function removeGuard(file) {
  const template = JSON.parse(readFileSync(file, 'utf8'));
  const guard = Object.keys(template.Resources).find((id) => template.Resources[id].Type.startsWith('Custom::'));
  delete template.Resources[guard];
  for (const resource of Object.values(template.Resources)) {
    resource.DependsOn &&= resource.DependsOn.filter((id) => id !== guard);
  }
  writeFileSync(file, JSON.stringify(template));
}

const ec2 = new EC2({ endpoint, region, credentials });
const events = new EventBridge({ endpoint, region, credentials });
/** Not the functions or the machines: as moto is set up for the other tests, its API does not show a stack's. */
const rules = async () => (await events.listRules({})).Rules;
const inVpc = (id) => ({ Filters: [{ Name: 'vpc-id', Values: [id] }] });

/** Synthesizes with no credentials, then deploys. */
async function deploy(settings) {
  const out = folderWith();
  const context = Object.entries(settings).flatMap((setting) => ['-c', setting.join('=')]);
  await cdk(['synth', '--quiet', '--output', out, ...context], { AWS_ENDPOINT_URL: endpoint });
  removeGuard(join(out, `${settings.stackName}.template.json`));
  await cdk(['bootstrap', '--app', out]);
  const file = join(out, 'outputs.json');
  await cdk(['deploy', '--app', out, '--method=direct', '--require-approval=never', '--outputs-file', file]);
  const outputs = JSON.parse(readFileSync(file, 'utf8'))[settings.stackName];
  return { out, outputs, destroy: () => cdk(['destroy', '--app', out, '--force']) };
}

it('deploys with its own VPC, answers the CLI, and is destroyed', { timeout: 600_000 }, async () => {
  const { out, outputs, destroy } = await deploy({ stackName: 'eksbench', datasetBuckets: 'datasets' });
  expect(outputs.BenchDropZone).toBe(`s3://${outputs.BenchBucketName}/configs/`);
  const patterns = (await rules()).map(({ EventPattern, ScheduleExpression }) => EventPattern ?? ScheduleExpression);
  for (const part of [outputs.BenchRunMachineArn, outputs.BenchBucketName, 'rate(5 minutes)']) {
    expect(patterns).toContainEqual(expect.stringContaining(part));
  }
  const [{ VpcId }] = (await ec2.describeSecurityGroups({ GroupIds: [outputs.BenchStorageSecurityGroup] }))
    .SecurityGroups;
  const { Subnets } = await ec2.describeSubnets(inVpc(VpcId));
  expect(new Set(Subnets.map((subnet) => subnet.AvailabilityZone)).size).toBe(3);

  const listed = await eksbench(['list', '--stack', 'eksbench', '--json'], { cwd: out, env });
  expect([listed.code, JSON.parse(listed.stdout)]).toEqual([0, []]);

  const { checks } = JSON.parse((await eksbench(['doctor', '--json'], { cwd: out, env })).stdout);
  expect(checks).toContainEqual({
    name: 'deployment',
    status: 'passed',
    detail: expect.stringContaining(outputs.BenchBucketName),
  });

  // moto's CloudFormation creates route tables but cannot delete them.
  for (const { RouteTableId, Associations } of (await ec2.describeRouteTables(inVpc(VpcId))).RouteTables) {
    if (Associations.some(({ Main }) => Main)) continue;
    for (const each of Associations) await ec2.disassociateRouteTable({ AssociationId: each.RouteTableAssociationId });
    await ec2.deleteRouteTable({ RouteTableId });
  }
  await destroy();
  expect(await rules()).toEqual([]);
  expect((await ec2.describeVpcs(inVpc(VpcId))).Vpcs).toEqual([]);
});

it("deploys into a user's VPC, and leaves it as it was", { timeout: 600_000 }, async () => {
  const { VpcId } = (await ec2.createVpc({ CidrBlock: '10.9.0.0/16' })).Vpc;
  const subnetIds = [];
  for (const [index, zone] of ['a', 'b'].entries()) {
    const subnet = { VpcId, CidrBlock: `10.9.${index}.0/24`, AvailabilityZone: region + zone };
    subnetIds.push((await ec2.createSubnet(subnet)).Subnet.SubnetId);
  }
  const groups = async () => (await ec2.describeSecurityGroups(inVpc(VpcId))).SecurityGroups.length;

  const { destroy } = await deploy({ stackName: 'guest', vpcId: VpcId, subnetIds });
  expect(await groups()).toBe(3);
  await destroy();
  expect(await groups()).toBe(1);
  expect((await ec2.describeSubnets(inVpc(VpcId))).Subnets).toHaveLength(2);
  expect(await rules()).toEqual([]);
});
