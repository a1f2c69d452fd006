import * as z from 'zod';
import { parseQuantity } from '../jobs/quantity.ts';
import type { Capacity } from '../plan/plan.ts';
import * as is from './fields.ts';
import { LIMITS } from './limits.ts';
import { spellMemory } from './units.ts';

/* The parts of the schema that both the top level and an experiment use. */

/** Container runtimes refuse less than 6 MiB, so a smaller figure was meant in another unit. */
const LEAST_MEMORY_BYTES = 6 * 1024 * 1024;

const reservationId = is.matching(/^cr-[0-9a-f]+$/, 'a reservation id, such as cr-0123456789abcdef0');

const capacity = z.union([
  is.oneOf('on-demand', 'spot').transform((type): Capacity => ({ type })),
  is
    .section({ reservation: reservationId })
    .transform(({ reservation }): Capacity => ({ type: 'reservation', id: reservation })),
  is.section({ block: reservationId }).transform(({ block }): Capacity => ({ type: 'block', id: block })),
]);

export const nodes = is.section({
  instanceType: is.lowerCase(/^[a-z0-9][-\w.]{0,62}$/, 'an instance type, such as g6.xlarge').optional(),
  count: is.integer(1, LIMITS.nodes).optional().describe("Default: the fewest nodes that hold the pods' requests."),
  capacity: capacity.optional().describe('Default: on-demand.'),
  zones: is
    .oneOrMore(is.lowerCase(/^[a-z]+(-[a-z0-9]+)+-\d+[a-z]$/, 'a zone name, such as us-east-2a'))
    .optional()
    .describe('The zones to try, in order.'),
  efa: is.flag.optional().describe('Whether the nodes get EFA interfaces. Default: when a trial spans nodes.'),
  placementGroup: is.flag.optional().describe('Default: with EFA, unless the capacity is reserved.'),
  ami: is.matching(/^ami-[0-9a-f]+$/, 'an AMI id, such as ami-0123456789abcdef0').optional(),
  diskGiB: is.integer(20, 16_384).optional().describe('Default: 200.'),
  price: is.dollars.optional().describe("US dollars for one node and hour, in place of AWS's list price."),
});

export const helm = is.section({
  repo: is.matching(/^(https?|oci):\/\/[^\s/@]+(\/\S*)?$/, 'an https:// or oci:// URL with no login in it').optional(),
  chart: is.matching(/^\w[^\s@]*$/, "a chart's name in `repo`, or its oci:// or https:// URL"),
  version: is.matching(/^\w[-+.\w]*$/, 'an exact version, such as 1.2.3').optional(),
  values: is.freeform.default({}),
});

export const IMAGE = /^[a-z0-9][-\w.]*(:\d+)?(\/[a-z0-9][-a-z0-9_.]*)*(:\w[-\w.]{0,127})?(@sha256:[0-9a-f]{64})?$/;
export const image = is.matching(IMAGE, 'an image, such as python:3.13 or registry.example.com/team/train:v2');

const cpu = is.parsed('a number of CPUs, such as 0.5, 500m or 8', (word) =>
  /^[\d.]+m?$/.test(word) && (parseQuantity(word) ?? 0) >= 0.001 ? word : undefined,
);

const memory = is.parsed(
  'at least 6Mi, such as 512Mi or 4Gi (a bare number is bytes, and m is thousandths of a byte)',
  (word) => ((parseQuantity(spellMemory(word)) ?? 0) >= LEAST_MEMORY_BYTES ? spellMemory(word) : undefined),
);

/** `cpu=0.5,memory=1Gi` as a mapping. Anything else is left for the schema to refuse. */
function splitPairs(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  const pairs = value.split(',').map((pair) => pair.split('=').map((part) => part.trim()));
  const isWhole = pairs.every((pair) => pair.length === 2) && new Set(pairs.map(([key]) => key)).size === pairs.length;
  return isWhole ? Object.fromEntries(pairs) : value;
}

const resources = z
  .preprocess(splitPairs, is.section({ cpu: cpu.optional(), memory: memory.optional() }))
  .meta({ type: ['object', 'string'], description: 'For each replica. Also as cpu=0.5,memory=1Gi.' });

const argument = is.text.refine((value) => !value.includes('\0'), { error: 'text without a NUL character' });

export const variables = is.named(
  is.variable,
  z.union([argument, z.null({ error: 'text' }).transform(() => '')]),
  '{ NAME: value }',
);

export const workload = {
  image: image.optional(),
  command: z
    .union([argument.refine((value) => value.trim() !== '', { error: 'a command' }), is.filledList(argument)])
    .optional()
    .describe("A string goes to sh -c; a list does not. Default: the image's entrypoint."),
  env: variables.optional(),
  gpus: is.integer(0, 64).optional().describe("For each replica. Default: all of a node's."),
  resources: resources.optional(),
};

export type NodesConfig = z.output<typeof nodes>;
