import type { KindName } from '../plan/plan.ts';
import type { Kind } from './kind.ts';
import { job } from './kinds/job.ts';
import { jobset } from './kinds/jobset.ts';
import { mpijob } from './kinds/mpijob.ts';
import { pytorchjob } from './kinds/pytorchjob.ts';
import { tfjob } from './kinds/tfjob.ts';
import { trainjob } from './kinds/trainjob.ts';
import { volcano } from './kinds/volcano.ts';

export const KINDS: Record<KindName, Kind> = { job, pytorchjob, tfjob, mpijob, trainjob, volcano, jobset };
