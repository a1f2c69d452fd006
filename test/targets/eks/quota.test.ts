import fc from 'fast-check';
import { expect, it } from 'vitest';
import { takeTurns } from '../../../lib/targets/eks/checks/quota.ts';
import { quotaOf } from '../../../lib/targets/eks/checks/quota-codes.ts';

const demandsOf = (amounts) => amounts.map((amount, index) => ({ pool: `p${index}`, amount }));

it.each([
  ['p5en.48xlarge', 'L-417A185B', 'L-7212CCBC'],
  ['p6-b200.48xlarge', 'L-417A185B', 'L-7212CCBC'],
  ['p4d.24xlarge', 'L-417A185B', 'L-7212CCBC'],
  ['gr6.4xlarge', 'L-DB2E81BA', 'L-3819A6DF'],
  ['trn1.32xlarge', 'L-2C3B7624', 'L-6B0D517C'],
  ['inf2.xlarge', 'L-1945791B', 'L-B5D1601B'],
  ['i4i.large', 'L-1216C47A', 'L-34B43A08'],
  ['t3.large', 'L-1216C47A', 'L-34B43A08'],
  ['hpc7g.16xlarge', 'L-F7808C92', undefined],
])('%s counts against its own quotas', (type, onDemand, spot) => {
  expect([quotaOf(type, false)?.code, quotaOf(type, true)?.code]).toEqual([onDemand, spot]);
});

it.each([
  ['p3.2xlarge', 'L-7212CCBC'],
  ['p4de.24xlarge', 'L-7212CCBC'],
  ['p5.4xlarge', 'L-C4BD4855'],
  ['p5en.48xlarge', 'L-C4BD4855'],
  ['p6-b200.48xlarge', undefined],
])('where P5 has its own spot quota, %s counts against %s', (type, spot) => {
  expect([quotaOf(type, false, true)?.code, quotaOf(type, true, true)?.code]).toEqual(['L-417A185B', spot]);
});

it('runs pools together while they fit', () => {
  expect(takeTurns(demandsOf([192, 192, 96]), 384)).toEqual([
    ['p0', []],
    ['p1', []],
    ['p2', ['p0']],
  ]);
});

it('lets no pools that may overlap exceed the quota, whichever ends first', () => {
  const property = fc.property(fc.array(fc.integer({ min: 1, max: 10 }), { maxLength: 7 }), (amounts) => {
    const demands = demandsOf(amounts);
    const after = new Map(takeTurns(demands, 10));
    for (let subset = 0; subset < 2 ** demands.length; subset++) {
      const chosen = demands.filter((_, index) => subset & (1 << index));
      const overlap = chosen.every((a) => chosen.every((b) => !after.get(a.pool).includes(b.pool)));
      if (overlap) expect(chosen.reduce((sum, { amount }) => sum + amount, 0)).toBeLessThanOrEqual(10);
    }
  });
  fc.assert(property, { seed: 4, numRuns: 60 });
});
