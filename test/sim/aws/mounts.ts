import { connects } from './ec2/security-groups.ts';
import { NFS_PORT, targetsOf } from './efs.ts';
import { associationsOf, LUSTRE_PORTS } from './fsx.ts';

/** `importPath` is what a Lustre file system lists of S3, which an association does only when asked to import. */
export function fileSystem(aws, id) {
  if (aws.fileSystems.has(id)) return { type: 'efs', ready: targetsOf(aws, id).some((it) => it.state === 'available') };
  const system = aws.lustres.get(id);
  if (!system) return undefined;
  const imported = associationsOf(aws, id).find(
    (it) => it.state === 'AVAILABLE' && it.settings.BatchImportMetaDataOnCreate,
  );
  const importPath = system.lustre.ImportPath ?? imported?.settings.DataRepositoryPath;
  return { type: 'fsx', ready: system.state === 'AVAILABLE', importPath };
}

/** Why the instance cannot mount the file system, if it cannot. */
export function mountProblem(aws, id, instanceId) {
  const { groups, zone } = aws.instances.get(instanceId);
  const lustre = aws.lustres.get(id);
  if (lustre) {
    if (lustre.state !== 'AVAILABLE') return `${id} is ${lustre.state}`;
    if (lustre.version === '2.10') return "the node's Lustre client cannot mount version 2.10";
    const closed = LUSTRE_PORTS.find((port) => !connects(aws, groups, lustre.groups, port));
    return closed && `connection to ${id} on port ${closed} timed out`;
  }
  if (!aws.fileSystems.has(id)) return `${id} does not exist`;
  const target = targetsOf(aws, id).find((it) => it.zone === zone && it.state === 'available');
  if (!target) return `${id} has no mount target in ${zone}`;
  return connects(aws, groups, target.groups, NFS_PORT)
    ? undefined
    : `connection to ${id} on port ${NFS_PORT} timed out`;
}
