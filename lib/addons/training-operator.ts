import type { BuiltinAddon } from './addon.ts';
import { withContainers } from './containers.ts';

const FLAGS = [
  '--enable-scheme=tfjob',
  '--enable-scheme=pytorchjob',
  // Every PyTorch worker pulls this image. From Docker Hub, a large pool behind one NAT gateway meets the pull limit.
  '--pytorch-init-container-image=public.ecr.aws/docker/library/alpine:3.10',
];

/** For TFJob and PyTorchJob only. Its MPIJob definition has the same name as the MPI operator's, and is left out. */
export const trainingOperator: BuiltinAddon = {
  version: '1.9.4',
  provides: { apiVersion: 'kubeflow.org/v1', kind: 'PyTorchJob' },
  download: {
    repository: 'kubeflow/trainer',
    commit: '4445c12aa62e4345b0c2c6ac9b215a70eca46ed7',
    kustomize: {
      entry: 'manifests/overlays/standalone',
      resources: { 'manifests/base/crds': ['kubeflow.org_tfjobs.yaml', 'kubeflow.org_pytorchjobs.yaml'] },
    },
    files: {
      'manifests/base/crds/kubeflow.org_pytorchjobs.yaml':
        '8b8a8a719cc94173169290251e817f7ac2bb425c20b6c2fa813397bcf4e932ed',
      'manifests/base/crds/kubeflow.org_tfjobs.yaml':
        '6028ab677922ee558d279c9cc2028500372875eec327ed6819fc4dc2796cda9e',
      'manifests/base/deployment.yaml': '39ceb09edbeb534c3754406ff17ad4d3aab1fa54f5475d27a25b80141eba0f42',
      'manifests/base/kustomization.yaml': '292e53cd1ed8ebbb2477c1331702b09c060af130f035481dfa71a8674df31961',
      'manifests/base/rbac/cluster-role-binding.yaml':
        '1ceb86a84c06df8c2f407a63bf622006688d5a471113f6c3799ce9ff02646a5e',
      'manifests/base/rbac/role.yaml': '59ea515dae86e0fd479ac8f4b88a17c10ee21f8da054a13edd5e120ed1f01d90',
      'manifests/base/rbac/service-account.yaml': '01459d2413879864fc0c4d792e982aa6cb5aede31a9004c28ede920933846a61',
      'manifests/base/service.yaml': '0f569f381983ee755057b6def5c6efbb0a0035ec5164c430e4770d3b8039be29',
      'manifests/base/webhook/kustomization.yaml': 'd57d5218b0dc49a24ad5e9df697cf8d818e7a2f004988d616b97a54e019b7347',
      'manifests/base/webhook/kustomizeconfig.yaml': '258f8136357225073737778dda14b01147b1da9a9676bc710b862414e0ba48bb',
      'manifests/base/webhook/manifests.yaml': 'abc4ea6710c0eb760f30dff04a9e6a34f0aad351bf38bfaa878c27c0d5d00c63',
      'manifests/base/webhook/patch.yaml': 'ebdf0d8c5895a26f766568a98c9dd5fbdd0f682d2ce4813de06c6b3a42465b95',
      'manifests/overlays/standalone/kustomization.yaml':
        'a992a582146a282543db480fe8bd42e6d6f5516eb38c46968b55731670c022c3',
      'manifests/overlays/standalone/namespace.yaml':
        '2fb035fc9616396197c0165a5947363220570750457a9ef7f2ddf434a774301d',
    },
  },
  objects: (downloaded) =>
    withContainers(downloaded, (container) => {
      container.args = [...(container.args ?? []), ...FLAGS];
    }),
};
