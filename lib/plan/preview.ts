import { stringify } from 'yaml';
import { namespaceOf } from '../jobs/names.ts';
import type { KubeObject } from '../jobs/objects.ts';
import { placementOf } from '../jobs/placement.ts';
import { renderJob, renderService } from '../jobs/render.ts';
import type { Case, Plan } from './plan.ts';

const RUN_ID = 'preview';

/** The objects that each trial would apply, under a stand-in run id. `leftOut` hears of those that need helm. */
export function* previewObjects(plan: Plan, leftOut: (line: string) => void): Generator<KubeObject> {
  const cases = new Map(plan.cases.map((each) => [each.id, each]));
  const charts = plan.cases.flatMap(({ services }) => services.filter(({ type }) => type === 'helm'));
  for (const name of new Set(charts.map((service) => service.name))) {
    leftOut(`The chart of service ${name} is rendered when the run starts, and is not shown.`);
  }
  for (const trial of plan.trials) {
    const trialCase = cases.get(trial.case) as Case;
    const placement = placementOf(plan, trialCase);
    const context = { plan, case: trialCase, trial, runId: RUN_ID, namespace: namespaceOf(plan, RUN_ID), placement };
    for (const service of trialCase.services) if (service.type !== 'helm') yield* renderService(context, service);
    yield* renderJob(context);
  }
}

/** kubectl reads YAML 1.1, in which a bare `on` or `no` is a boolean. */
export const toYaml = (object: KubeObject): string =>
  `---\n${stringify(object, { compat: 'yaml-1.1', aliasDuplicateObjects: false, lineWidth: 0 })}`;
