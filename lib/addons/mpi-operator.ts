import type { BuiltinAddon } from './addon.ts';

export const mpiOperator: BuiltinAddon = {
  version: '0.8.0',
  provides: { apiVersion: 'kubeflow.org/v2beta1', kind: 'MPIJob' },
  // A stock training operator owns a definition of the same name.
  clashesWith: { apiVersion: 'kubeflow.org/v1', kind: 'MPIJob' },
  download: {
    repository: 'kubeflow/mpi-operator',
    commit: '101db144e019e1de65aaded07745e9d805c2852a',
    files: { 'deploy/v2beta1/mpi-operator.yaml': 'b38def13a94abe60b2a4b3485239d77f64892b8fbd202e9e435a6031b7500a8f' },
  },
  objects: (downloaded) => downloaded,
};
