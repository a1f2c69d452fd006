import type { BuiltinAddon } from './addon.ts';
import { withContainers } from './containers.ts';

const VERSION = '0.12.0';

/** Built from the release's source, which names the staging registry and not the released image. */
export const jobset: BuiltinAddon = {
  version: VERSION,
  provides: { apiVersion: 'jobset.x-k8s.io/v1alpha2', kind: 'JobSet' },
  download: {
    repository: 'kubernetes-sigs/jobset',
    commit: 'f22e565ac3cc3265c7c45ef67ecffdc689af5d77',
    kustomize: { entry: 'config/default' },
    files: {
      'config/components/crd/bases/jobset.x-k8s.io_jobsets.yaml':
        'd022b87624512cf0b6741b31b24a2bea9945b5a838b50713af29332c878bb6fe',
      'config/components/crd/kustomization.yaml': '4c16c08275342258c66ed01b0ef5e11368cfdfb116be86196c71f24a6eec7ec7',
      'config/components/crd/kustomizeconfig.yaml': '6d7795b478715403133638a62e9d24a6bfef7629809e14cc73e8d2ea457594d9',
      'config/components/crd/patches/cainjection_in_jobsets.yaml':
        '64ac87957256216c9635f1f94ad6573ea8d8abcd9602b2d3a1115e15df689439',
      'config/components/crd/patches/webhook_in_jobsets.yaml':
        'e6041c5ce3e18f5123f0a8705d2ce79a550161ba294cc1a483f035ddd435ae23',
      'config/components/internalcert/kustomization.yaml':
        'a791fed963e37c055f7ab0bd548d496c048bbe603c6fd683290ca55f0fb374db',
      'config/components/internalcert/secret.yaml': 'f5b70c4590f7a8ff03edc583e84ef3150f747d1e5297af0a7db700f45e46c02c',
      'config/components/manager/controller_manager_config.yaml':
        '43644c2a60681315c47c16bceae5cfe97583afecfabacb624d923939f4ae9cd9',
      'config/components/manager/kustomization.yaml':
        '4f8393aecc9d4802bca9e80238199cb361162bd37064b84fdd52fb7f2c325864',
      'config/components/manager/manager.yaml': '457b141369cedf7916fc13a550a6b4a75cb5fab6b66d42d53b69f6767d092bbd',
      'config/components/rbac/auth_proxy_client_binding.yaml':
        '32b36e0761c638a7c29ebc9835cacd588a8e39e706cc078f89ed94919d7331a2',
      'config/components/rbac/auth_proxy_client_clusterrole.yaml':
        '08f222c00d256161176c5f5304027a6b415ae88d227fd1e78882a1cb3d23f8a7',
      'config/components/rbac/auth_proxy_role.yaml': '856193c2c32b2b282163f11a2068cae5a401e07f64dd20f4389add384863c2dd',
      'config/components/rbac/auth_proxy_role_binding.yaml':
        '70fa35d836b201a0b79ac7f23ae5b82d31f5950c5f94e3c1e0ef19af6ce4dec2',
      'config/components/rbac/kustomization.yaml': 'ac660b6e16e57f967e8a6c790f409f46e32affc4fd29b939ac73074a7a4b8bc5',
      'config/components/rbac/leader_election_role.yaml':
        'd0208d0d9192cbbf147571abb6a7be38a5edf2e990b36246d57e5c6391f0cfd6',
      'config/components/rbac/leader_election_role_binding.yaml':
        'd1ccb0409c780db100eb96b7113a1bfde5fce1ea20444d078c2a67d040b8e39a',
      'config/components/rbac/manager_secrets_role.yaml':
        '237c8b9d020e3d50539785396d059135dcbef04c1c7d41d2ea2341179d00b9eb',
      'config/components/rbac/manager_secrets_role_binding.yaml':
        '39427ccbe618444510b996451b17713dcd3fde97f4067c8b43330ab939438178',
      'config/components/rbac/role.yaml': 'e39e3224668b0cf865f1c36da3ace7995244d657a37385deadc33851d3cbc70b',
      'config/components/rbac/role_binding.yaml': 'b11220acad83cf98feb4a2cf84661983703392d0041005bf05a90d52a2266ff4',
      'config/components/rbac/service_account.yaml': '70a4611d4914e5031eb2611b8012f4f5062ea4fda67364b52ff140b9260322bd',
      'config/components/webhook/kustomization.yaml':
        'c1676e5c02a4cf9fed1cc1054bfa6d838da94367a2586e5d5205c8d7536d1f89',
      'config/components/webhook/kustomizeconfig.yaml':
        '051cba9d3ac8628f5503cf9a3d0fce996ea30285b7e52a41be4d3d0447e1d694',
      'config/components/webhook/manifests.yaml': 'cf9b784bb633344149413d805226fa918f9488b6cb57c3ce2c8af725d8d1e6b7',
      'config/components/webhook/patches/mutating-patch.yaml':
        'abbb1d132f23b23592e3509fb3a874d0118f4db12c467490dc954aa0b21de152',
      'config/components/webhook/patches/validating-patch.yaml':
        '32f7d767bebd8cd73f6ae8778197690f889c36d1a452b7bccebbe8bab7680ff5',
      'config/components/webhook/service.yaml': 'a967c269792791842aa2f32dd6463432c26938e536a4e324e96d2e3f62d1d07f',
      'config/default/kustomization.yaml': '8a2766febcfaf840d7f82621a2ca0837ffa11a13909b6b3a2ebe3df6f98c70c3',
      'config/default/manager_config_patch.yaml': '27463a9a4f1183c708e7d0069157e2fae40e8d5f2951db83762d9b3d4a254c3d',
      'config/default/manager_metrics_patch.yaml': '4328094defabd8802d3ffa16b01090dc61b4ad4f063a7db330754d49a7382c7e',
      'config/default/manager_metrics_service.yaml': '97a960d0a72b08bba14b81e9296288276376490bbe69186c0322a7c8acd3cff7',
      'config/default/manager_webhook_patch.yaml': '4032028911c19b372f44bfb5d71d325bde3f068dc5a626658ecbf9f55408fb94',
    },
  },
  objects: (downloaded) =>
    withContainers(downloaded, (container) => {
      container.image = `registry.k8s.io/jobset/jobset:v${VERSION}`;
    }),
};
