import { expect, test } from 'vitest';
import { casesOf, faultPoints } from '../faults/cases.ts';

const cases = casesOf(await faultPoints(), 2000);
/** A prime, so that the share meets every kind of fault. `npm run faults` runs them all. */
const STRIDE = 101;

/** In these, a copy step that outlives its run reads a finished trial's notes while they are being removed. */
const RACES = ['schedule/792', 'schedule/911'];

test.each(cases.filter(({ id }, index) => id.startsWith('without') || RACES.includes(id) || index % STRIDE === 0))(
  '$id: $group at $where',
  async ({ play }) => expect((await play()).problems).toEqual([]),
);
