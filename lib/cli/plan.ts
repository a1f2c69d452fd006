import { estimatePlan } from '../plan/estimate.ts';
import { loadPlan } from '../plan/load.ts';
import type { TargetName } from '../plan/plan.ts';
import { InputError } from '../runtime/errors.ts';
import { diskProject, folderBeside } from '../source/disk-project.ts';
import { EXIT, print, printable, printJson, warn } from './output.ts';
import { describePlan } from './plan-overview.ts';

interface PlanOptions {
  target?: TargetName;
  trigger: string;
  set?: Record<string, string>;
  json?: boolean;
  manifests?: boolean;
}

export async function main([file = '']: string[], options: PlanOptions): Promise<number> {
  const { target, trigger, set } = options;
  const project = diskProject(file);
  const plan = await loadPlan(await project.config(), {
    file: project.name,
    readFile: project.read,
    target,
    trigger,
    set,
  });
  for (const each of [...plan.sources, ...plan.storage]) if (each.type === 'folder') folderBeside(file, each.path);

  if (options.manifests) {
    if (plan.target === 'local')
      throw new InputError('Target local makes no Kubernetes objects. Add --target kubernetes or eks.');
    const { previewObjects, toYaml } = await import('../plan/preview.ts');
    for (const note of plan.notes) warn(`Note: ${note}`);
    if (options.json) printJson([...previewObjects(plan, warn)]);
    else for (const object of previewObjects(plan, warn)) print(toYaml(object));
  } else if (options.json) {
    const cases = new Map(plan.cases.map((each) => [each.id, each]));
    const trials = plan.trials.map((trial) => {
      const { experiment, params, pool, nodeCount } = cases.get(trial.case) ?? {};
      return { ...trial, experiment, params, pool, nodeCount };
    });
    const pools = plan.pools.map((pool) => ({ ...pool, instanceType: pool.nodes?.instanceType }));
    printJson({ ...plan, trials, pools, estimate: estimatePlan(plan) ?? null });
  } else print(printable(describePlan(plan)));
  return EXIT.ok;
}
