import { listLeases, readLease, swapLease } from '../results/lease.ts';
import { deploymentOf } from '../runtime/deployment.ts';
import type { World } from '../runtime/world.ts';

interface Slot {
  runId: string | null;
}

export async function takeSlot(world: World, runId: string): Promise<boolean> {
  const names = Array.from({ length: deploymentOf(world).maxConcurrentRuns }, (_, index) => `slots/${index}`);
  const slots = await Promise.all(names.map(async (name) => ({ name, seen: await readLease<Slot>(world, name) })));
  if (slots.some(({ seen }) => seen?.value.runId === runId)) return true;
  for (const { name, seen } of slots.filter((slot) => !slot.seen?.value.runId)) {
    if (await swapLease<Slot>(world, name, seen, { runId })) return true;
    if ((await readLease<Slot>(world, name))?.value.runId === runId) return true;
  }
  return false;
}

export async function releaseSlot(world: World, runId: string): Promise<void> {
  const release = async (name: string): Promise<void> => {
    const seen = await readLease<Slot>(world, name);
    if (seen?.value.runId === runId) await swapLease<Slot>(world, name, seen, { runId: null });
  };
  await Promise.all((await listLeases(world, 'slots')).map(release));
}
