import { Token } from 'aws-cdk-lib';
import type { Node } from 'constructs';
import * as z from 'zod';
import { DROP_ZONE } from '../runtime/deployment.ts';
import { InputError } from '../runtime/errors.ts';
import type { EksBenchProps } from './props.ts';

/** The VPC's range holds this many large subnets beside its public one. */
const MAX_ZONES = 7;

/** A value that is only known at deploy time cannot be checked. */
function matching(pattern: RegExp, expected: string): z.ZodString {
  return z.string().refine((text) => Token.isUnresolved(text) || pattern.test(text), `expected ${expected}`);
}

const zoneList = z.array(matching(/^[a-z0-9-]+(\d[a-z]|-az\d+)$/, 'a zone such as us-east-2a or use2-az1'));

const CHECKS = {
  zones: z.union([
    z.int().min(2).max(MAX_ZONES),
    zoneList
      .min(2)
      .max(MAX_ZONES)
      .refine((zones) => new Set(zones).size === zones.length, 'a zone is named twice'),
  ]),
  datasetBuckets: z.array(matching(/^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/, "a bucket's name, without s3:// or a path")),
  schedules: z.array(
    z.strictObject({
      key: matching(new RegExp(`^${DROP_ZONE}.`), `a key under ${DROP_ZONE}`),
      expression: matching(/^(cron|rate|at)\(.+\)$/, 'cron(…), rate(…) or at(…)'),
      timeZone: z.string().optional(),
    }),
  ),
  notificationEmail: matching(/^\S+@\S+$/, 'an email address'),
  maxConcurrentRuns: z.int().min(1),
  publicAccessCidrs: z.array(matching(/^(\d{1,3}\.){3}\d{1,3}\/\d{1,2}$/, 'a range such as 203.0.113.7/32')),
  clusterAdmins: z.array(matching(/^arn:[\w-]+:iam::\d{12}:(role|user)\/./, 'the ARN of an IAM role or user')),
};

function parse<Schema extends z.ZodType>(schema: Schema, settings: Record<string, unknown>): z.infer<Schema> {
  const result = schema.safeParse(settings);
  if (result.success) return result.data;
  const problems = result.error.issues.map(
    ({ path, message }) => `${path.join('.')}: ${message} (given ${JSON.stringify(settings[String(path[0])])})`,
  );
  throw new InputError(`Bad eksbench settings:\n  ${problems.join('\n  ')}`);
}

export function datasetBucketNames(props: EksBenchProps): string[] {
  return (props.datasetBuckets ?? []).map((bucket) => (typeof bucket === 'string' ? bucket : bucket.bucketName));
}

export function checkProps(props: EksBenchProps): void {
  parse(z.object(CHECKS).partial(), { ...props, datasetBuckets: datasetBucketNames(props) });
  if (props.vpc && props.zones)
    throw new InputError('zones shapes a new VPC: with your own, choose its subnets instead');
}

const LISTS = ['zones', 'subnetIds', 'datasetBuckets', 'schedules', 'publicAccessCidrs', 'clusterAdmins'];

/** `-c` gives only text, so a list there is JSON or has commas. */
function fromText(name: string, text: string): unknown {
  if (/^\d+$/.test(text) && (name === 'zones' || name === 'maxConcurrentRuns')) return Number(text);
  if (!LISTS.includes(name)) return text;
  if (!/^[[{]/.test(text)) return text.split(',').flatMap((item) => item.trim() || []);
  try {
    return [JSON.parse(text)].flat();
  } catch {
    throw new InputError(`Bad eksbench settings:\n  ${name}: ${text} is not JSON`);
  }
}

const CONTEXT = z
  .object({
    ...CHECKS,
    stackName: matching(/^[A-Za-z][A-Za-z0-9-]*$/, 'letters, digits and hyphens'),
    vpcId: matching(/^vpc-\w+$/, 'an id such as vpc-0a1b2c'),
    subnetIds: z.array(matching(/^subnet-\w+$/, 'an id such as subnet-0a1b2c')),
    bucket: CHECKS.datasetBuckets.element,
  })
  .partial();

export type ContextSettings = z.infer<typeof CONTEXT>;

/** The settings in cdk.json, or given with `-c`. */
export function readContext(node: Node): ContextSettings {
  const given = Object.keys(CONTEXT.shape).map((name) => {
    const value: unknown = node.tryGetContext(name);
    return [name, typeof value === 'string' ? fromText(name, value.trim()) : value];
  });
  const settings = parse(CONTEXT, Object.fromEntries(given));
  if (!settings.vpcId !== !settings.subnetIds) throw new InputError('Give vpcId and subnetIds together');
  return settings;
}
