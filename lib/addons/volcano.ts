import type { BuiltinAddon } from './addon.ts';
import { withContainers } from './containers.ts';

export const volcano: BuiltinAddon = {
  version: '1.15.1',
  provides: { apiVersion: 'batch.volcano.sh/v1alpha1', kind: 'Job' },
  download: {
    repository: 'volcano-sh/volcano',
    commit: '0a56ed331897f5455916a44d3075671376d731d6',
    files: { 'installer/volcano-development.yaml': 'b5fb45a57bcd1132be7055354999d244266873710609afd1f162005772d15c41' },
  },
  // The tags are fixed, and each pull counts against Docker Hub's limit.
  objects: (downloaded) =>
    withContainers(downloaded, (container) => {
      container.imagePullPolicy = 'IfNotPresent';
    }),
};
