import type { Plan } from '../plan/plan.ts';

/** Docker's official image, from ECR Public so that a large pool does not meet Docker Hub's pull limit. */
const BUSYBOX = 'public.ecr.aws/docker/library/busybox:1.37.0';

/** A small image with a shell, for the containers that eksbench adds to pods. */
export const helperImage = (plan: Pick<Plan, 'mirror'>): string => plan.mirror.helperImage ?? BUSYBOX;
