import { expect, test } from 'vitest';
import { loadPlan } from '../../lib/plan/load.ts';

const experiments = [{ name: 'a', image: 'a', command: 'true', nodes: { instanceType: 'm6i.large' } }];
const planOn = (target, git) =>
  loadPlan(JSON.stringify({ name: 'a', source: { git }, experiments }), { file: 'a.json', target, trigger: 'manual' });

test.each(['git@example.com:a/b.git', 'ssh://git@example.com/a/b', 'file:///srv/b'])(
  '%s needs the git program, which a Lambda lacks',
  async (url) => {
    expect((await planOn('kubernetes', url)).sources).toMatchObject([{ type: 'git', url }]);
    await expect(planOn('eks', url)).rejects.toThrow('HTTPS only');
  },
);
