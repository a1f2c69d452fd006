import { expect, test } from 'vitest';
import { reference } from '../bench/model-baseline.ts';
import { measure } from '../bench/model-run.ts';
import model from '../bench/timing-model.json' with { type: 'json' };

test("the baseline and the floor are the timing model's published ones", () => {
  expect(model.scenarios.map((scenario) => Object.values(reference(model.seconds, scenario)))).toEqual([
    [1290, 1770, 1335],
    [1620, 2580, 1095],
    [1290, 4110, 2235],
    [630, 3330, 2085],
  ]);
});

test.each(model.scenarios)(
  '$name idles within a tenth of the floor, and starts sooner than the baseline',
  async (scenario) => {
    const baseline = reference(model.seconds, scenario);
    const { idleNodeSeconds, firstTrialSeconds, warmFirstTrialSeconds, parts } = await measure(model, scenario);
    expect(idleNodeSeconds).toBeGreaterThan(baseline.floor);
    expect(idleNodeSeconds).toBeLessThan(1.1 * baseline.floor);
    expect(parts.before + parts.between + parts.after).toBeCloseTo(idleNodeSeconds);
    expect(firstTrialSeconds).toBeLessThan(baseline.firstTrialSeconds);
    expect(warmFirstTrialSeconds).toBeLessThan(scenario.storage ? firstTrialSeconds : baseline.firstTrialSeconds / 2);
  },
);
