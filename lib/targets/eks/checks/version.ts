import { EKSClient, paginateDescribeClusterVersions } from '@aws-sdk/client-eks';
import type { World } from '../../../runtime/world.ts';
import { everyPage } from '../pages.ts';
import { type Finding, refuse } from './checklist.ts';

export async function checkVersion(
  world: World,
  wanted: string | undefined,
): Promise<Finding<{ version: string; extended: boolean }>> {
  const pages = paginateDescribeClusterVersions({ client: world.aws(EKSClient) }, {});
  const supported = (await everyPage(pages, (page) => page.clusterVersions)).filter(
    ({ versionStatus }) => versionStatus !== 'UNSUPPORTED',
  );
  const found = supported.find(({ clusterVersion, defaultVersion }) =>
    wanted ? clusterVersion === wanted : defaultVersion,
  );
  if (!found?.clusterVersion) {
    if (!wanted) throw new Error('EKS names no default version');
    const versions = supported.map(({ clusterVersion }) => clusterVersion).sort();
    refuse(`cluster.version is ${wanted}, but EKS supports ${versions.join(', ')}`);
  }
  const extended = found.versionStatus === 'EXTENDED_SUPPORT';
  return {
    detail: `${found.clusterVersion} is in ${extended ? 'extended support, which costs more' : 'standard support'}`,
    value: { version: found.clusterVersion, extended },
  };
}
