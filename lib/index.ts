export { EksBench } from './infra/eksbench.ts';
export type { ConfigSchedule, EksBenchProps, VpcIds } from './infra/props.ts';
