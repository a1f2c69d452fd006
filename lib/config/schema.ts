import * as z from 'zod';
import { target } from './experiment.ts';
import * as is from './fields.ts';
import { LIMITS } from './limits.ts';
import { helm, image, nodes } from './parts.ts';
import { parseSchedule, SCHEDULE_FORMS } from './schedule.ts';
import { HOW_TO_KEEP_A_SECRET } from './secrecy.ts';
import { isMapping } from './values.ts';

const S3_URL = /^s3:\/\/[a-z0-9][-.a-z0-9]{1,61}[a-z0-9](\/\P{Cc}*)?$/u;
const s3Url = is.matching(S3_URL, 'an S3 URL, such as s3://bucket/prefix/');
const folder = is.matching(/^(?![A-Za-z]\w+:|git@)\P{Cc}+$/u, 'a folder, such as ./train');

const storage = is.section({
  type: is.oneOf('fsx', 'efs', 's3').optional().describe('What serves it on eks.'),
  dataset: z.union([s3Url, folder]).optional(),
  existing: is.matching(/^fs-[0-9a-f]+$/, 'a file system id, such as fs-0123456789abcdef0').optional(),
  claim: is.objectName.optional().describe('The PersistentVolumeClaim that serves it on kubernetes.'),
  folder: folder.optional().describe('The folder that serves it on local.'),
  mountPath: is.matching(/^(\/(?!\.\.?(\/|$))[^/:\p{Cc}]+)+\/?$/u, 'an absolute path, such as /data').default('/data'),
});

const into = is
  .matching(/^(?!\/|(.*\/)?\.\.(\/|$))[^\\\p{Cc}]+$/u, 'a subfolder of the working directory, such as vendor/lib')
  .optional();

const source = z.union([
  s3Url.transform((s3) => ({ s3 })),
  folder.transform((path) => ({ folder: path })),
  is.section({
    git: is.matching(
      /^(?:https?:\/\/[^\s/@]+\/|ssh:\/\/(?:\w+@)?\w[\w.:-]*\/|file:\/\/\/|git@\w[\w.-]*:)[^\s?]+$/,
      'an https:// URL with no login in it (`token` names a secret for that), or an SSH or file:// one',
    ),
    ref: is.word.optional().describe("A branch, tag or commit. Default: the repository's default branch."),
    token: is.text.optional().describe('The name of a secret.'),
    into,
  }),
  is.section({ s3: s3Url, into }),
  is.section({ folder, into }),
]);

const reference = is.section({
  secretsManager: is.matching(/^[-\w/+=.@:!]+$/, "a secret's name or ARN").optional(),
  key: is.text.optional().describe('One field of a JSON secret.'),
  keys: is.filledList(is.variable).optional().describe('Several fields of a JSON secret, each a variable.'),
  env: is.variable.optional().describe('A variable of the CLI. On eks, the secret eksbench/<variable>.'),
  existing: is
    .section({ name: is.objectName, key: is.word.optional(), namespace: is.dnsLabel(63).optional() })
    .optional()
    .describe('A Secret that is already in the cluster.'),
});

const secret = z.preprocess((value, context) => {
  const message = `a reference, never a literal value. ${HOW_TO_KEEP_A_SECRET}`;
  if (!isMapping(value)) context.addIssue({ code: 'custom', message });
  return value;
}, reference);

const addon = z.union([
  is.dnsLabel(53).transform((name) => ({ name })),
  is.section({
    name: is.dnsLabel(53),
    helm: helm.optional(),
    namespace: is.dnsLabel(63).optional(),
    manifest: is
      .section({ url: is.webUrl, sha256: is.lowerCase(/^[0-9a-f]{64}$/, '64 hexadecimal digits') })
      .optional(),
  }),
]);

/** The top level. Each experiment is checked by itself, once for each of its cases. */
export const settingsShape = {
  $schema: is.text.optional(),
  name: is.name,
  description: is.text.optional(),
  target: target.optional().describe('Default: eks with `cluster`, else local.'),
  region: is.lowerCase(/^[a-z]{2,4}(-[a-z]+)+-\d+$/, 'a region, such as us-east-2').optional(),
  namespace: is.dnsLabel(63).optional().describe('Default: one for each run.'),
  schedule: is.parsed(SCHEDULE_FORMS, parseSchedule).optional().describe('Needs limits.maxCost.'),
  params: is
    .named(is.text, is.label.nullable(), '{ tag: latest }')
    .optional()
    .describe('For ${{ params.NAME }} and --set.'),
  parallel: is.integer(1, LIMITS.parallel).default(1).describe("How many trials share a pool's nodes at once."),
  limits: is
    .section({
      maxCost: is.dollars.optional().describe('Default: 500.'),
      maxDuration: is.duration.optional().describe('Default: 6h.'),
      waitForCapacity: is.durationOrZero.optional().describe('Default: 15m.'),
    })
    .default({}),
  cluster: is
    .section({
      version: is.matching(/^1\.[1-9]\d$/, 'a Kubernetes version, such as "1.36"').optional(),
      keepWarm: z
        .union([is.durationOrZero, is.oneOf('off', 'false').transform(() => 0)])
        .optional()
        .describe('How long to keep the control plane for the next run.'),
      nodes: nodes.optional().describe('Defaults for every experiment.'),
    })
    .optional(),
  installAddons: is.flag.default(false).describe('On kubernetes, allows missing operators to be installed.'),
  mirror: is
    .section({ downloads: is.webUrl.optional(), helperImage: image.optional(), stagingImage: image.optional() })
    .default({}),
  storage: is.named(is.name, storage, '{ data: { type: fsx, dataset: s3://bucket/prefix/ } }').default({}),
  source: is.oneOrMore(source).default([]),
  secrets: is
    .named(
      is.matching(/^[A-Za-z_][-\w]{0,99}$/, 'a name of letters, digits, _ and -'),
      secret,
      '{ NAME: { env: NAME } }',
    )
    .default({}),
  registries: is
    .oneOrMore(is.section({ server: is.word, username: is.text, password: is.text.describe('The name of a secret.') }))
    .default([]),
  addons: is.list(addon).default([]),
  experiments: is.filledList(z.unknown()),
};

export const settings = is.section(settingsShape);

export type Settings = z.output<typeof settings>;
export type StorageConfig = z.output<typeof storage>;
export type SecretConfig = z.output<typeof reference>;
