import type { BuiltinAddon } from './addon.ts';

/** Kubeflow Trainer, without its copy of JobSet, which is an add-on of its own. Each trial brings its runtime. */
export const trainer: BuiltinAddon = {
  version: '2.3.0',
  provides: { apiVersion: 'trainer.kubeflow.org/v1alpha1', kind: 'TrainJob' },
  download: {
    repository: 'kubeflow/trainer',
    commit: '658725bdae5c7e3a0854d93ac6ff492e109a22ab',
    kustomize: { entry: 'manifests/overlays/manager', resources: { 'manifests/third-party/jobset': [] } },
    files: {
      'manifests/base/crds/kustomization.yaml': 'a74f87b42a7949c24f0ca7b48efe4e96424ffd19f2322abe78c654f4fdc2165a',
      'manifests/base/crds/trainer.kubeflow.org_clustertrainingruntimes.yaml':
        'ec84dc3388fcdbe8c61d3c247a773d14458dd9438e995bea8e50d2a18080eef9',
      'manifests/base/crds/trainer.kubeflow.org_trainingruntimes.yaml':
        '69b8dbdf60a18e28cddcc2b8dfc4ce72a943e14b531b9389d593118faee4919f',
      'manifests/base/crds/trainer.kubeflow.org_trainjobs.yaml':
        'a742cafc5b5582640c7e0b7467c024fc237256fbca5ba0a9f0531dfb66d64416',
      'manifests/base/manager/controller_manager_config.yaml':
        '68884810ac5c36150cfc4b9966f363a895124169c09e5cec0a012d97a1b4311c',
      'manifests/base/manager/kustomization.yaml': 'b358f933e28ec7268ce31338d677e2c21badfa91c3fd898a6fab382d4c680b01',
      'manifests/base/manager/manager.yaml': 'd12d9dc1935eab2ee0f3221195fb15a5ae15ed0d52c19a260414992e2e419b57',
      'manifests/base/manager/manager_config_patch.yaml':
        '94d7294b49b9b5faa17abdb7edfb8151d50f540e9c4a2259742fb4da87e8c47e',
      'manifests/base/rbac/kustomization.yaml': '37697ef5447418eb4ff4a99f567626fe6c2d692cb3b38431e03a012da068eab3',
      'manifests/base/rbac/public_configmap_role.yaml':
        '8ff07c55c560d244e558f442c860613a25cf898529c0e6bf2942fc9b8769afbf',
      'manifests/base/rbac/public_configmap_role_binding.yaml':
        '439b74d87763ba12c8a4c4f85ea3708eee358d340cfc8ef0e3596d8bd97266c8',
      'manifests/base/rbac/role.yaml': 'c879d876110206c7c44d9a43b1cbd970b04466f78bc2f787615c1bebb7eb0381',
      'manifests/base/rbac/role_binding.yaml': '3445db7c083b4bcecefca62e98c67dc6d0de69eb044e24de7960a74161bc8d9c',
      'manifests/base/rbac/service_account.yaml': '6f7cdb9a596d616b9a268bae8ddf35ef5ab4e710ce8b0142387c9077a909f426',
      'manifests/base/webhook/kustomization.yaml': '57804ab5315746cc4ceeb050f7b6caddd089620aa0fe7482db74ab62a69b2058',
      'manifests/base/webhook/kustomizeconfig.yaml': '9248d58d3d473ff0ad0c10669cd4424f8bce001032a035b80e818d06114db7da',
      'manifests/base/webhook/manifests.yaml': '62bd53f060dd81e3af279741f75dc63e27f2556ba41fef323aec205bb09f7b90',
      'manifests/base/webhook/patch_mutating.yaml': 'f81b5af7d9c44473ad1951f09b8900b04ecf6ce4cbde61a46f3ec66125242d74',
      'manifests/base/webhook/patch_validating.yaml':
        '97a2f975c0acfe96c6deca662a304ac70345aa6c07f0c38326c9f616f02f3cae',
      'manifests/overlays/manager/kustomization.yaml':
        'be12673caab26ec9e6a7f8944ddcab0be3c45e4643b794cbec2a860b9366ce83',
      'manifests/overlays/manager/namespace.yaml': '0fdd88f0143f66eaf7f5fc02b80a17c51691c302ed7df8b61f0c8f9d390dd8a0',
    },
  },
  objects: (downloaded) => downloaded,
};
