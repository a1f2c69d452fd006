import { config, EFA_LINE, experiment } from '../scenarios/configs.ts';

/** Short waits, so that a run makes each kind of call without polling for long. */
export const QUICK_MODEL = {
  seconds: {
    ...{
      apiCall: 0.2,
      controlPlaneCreate: 25,
      controlPlaneDelete: 15,
      systemNodeReady: 10,
      nodeReady: { g: 10, p: 15 },
    },
    ...{ addonReady: 3, podStart: 1, fsxCreate: 30, fsxDelete: 15, efsCreate: 10, efsDelete: 10, nodeGroupDelete: 20 },
    ...{ instanceShutdown: 10, loadBalancerRelease: 5, accessPropagation: 1, autoScalingGroupCreate: 2 },
  },
};

export const TRIAL_SECONDS = 6;
/** Each trial prints its own score, so that a number in the wrong place is seen. */
export const scoreOf = (trialIndex) => 100 + Number(trialIndex);
export const linesOf = (trialIndex) => [EFA_LINE, 'working', `score ${scoreOf(trialIndex)}`];

const on = (instanceType, fields) =>
  experiment({ name: instanceType.split('.')[0], nodes: { instanceType }, ...fields });
const stored = (type) => ({ data: { type, dataset: 's3://datasets/data/' } });
const victim = (fields) => config({ name: 'victim', cluster: {}, ...fields });
const warm = victim({ cluster: { keepWarm: '15m' }, experiments: [on('g6.2xlarge')] });

/** The configs that faults are aimed at, run one after another. */
export const SUBJECTS = {
  fsx: [
    victim({
      storage: stored('fsx'),
      experiments: [
        on('p5.48xlarge', { matrix: { nodes: [1, 2] }, replicas: '${{ matrix.nodes }}' }),
        on('g6.2xlarge'),
      ],
    }),
  ],
  efs: [victim({ storage: stored('efs'), experiments: [on('g5.12xlarge', { repeat: 2 })] })],
  warm: [warm, warm],
};

/** A run beside the victim, whose trial is under way while the victim is torn down. */
export const NEIGHBOUR = config({
  name: 'neighbour',
  cluster: {},
  experiments: [on('c7i.2xlarge', { command: 'sleep 240; echo score 7' })],
});
