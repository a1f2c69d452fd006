import type { Plan } from '../plan/plan.ts';
import { HELPER_IMAGE } from './attach.ts';

/** A small image with a shell, for the containers that eksbench adds to pods. */
export const helperImage = (plan: Pick<Plan, 'mirror'>): string => plan.mirror.helperImage ?? HELPER_IMAGE;
