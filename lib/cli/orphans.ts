import type { RunSummary } from '../results/record.ts';
import type { World } from '../runtime/world.ts';
import { warn } from './output.ts';

/** A run whose CLI was killed stays `running` until it is swept, with whatever it had started. */
export async function warnOfOrphans(world: World, runs: Pick<RunSummary, 'id' | 'target' | 'status'>[]): Promise<void> {
  for (const { id, target, status } of runs) {
    if (status !== 'running' || target === 'eks') continue;
    const [{ isDriven }, { runRef }] = await Promise.all([import('./owner.ts'), import('../steps/run.ts')]);
    if (await isDriven(runRef(world, id))) continue;
    warn(`The process of run ${id} has gone. \`eksbench sweep\` removes what it left, and ends the run.`);
  }
}
