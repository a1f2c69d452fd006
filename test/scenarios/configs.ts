/** What NCCL prints when it uses EFA. Without it, a multi-node GPU trial that was given EFA is invalid. */
export const EFA_LINE = 'host:1:1 [0] NCCL INFO NET/OFI Selected provider is efa';

/** An experiment that the simulated pods act out: it takes a minute and scores 41.5. */
export const experiment = (fields) => ({
  name: 'speed',
  image: 'public.ecr.aws/example/workload:1',
  command: `echo ${EFA_LINE}; sleep 60; echo score 41.5`,
  metrics: [{ name: 'score', pattern: 'score (\\S+)', better: 'higher' }],
  ...fields,
});

/** A config for target eks, by default with one experiment on one GPU. */
export const config = (fields) => ({
  name: 'hello',
  cluster: { nodes: { instanceType: 'g6.2xlarge' } },
  experiments: [experiment()],
  ...fields,
});
