import { CreateFileSystemCommand, DescribeFileSystemsCommand, type FileSystem, FSxClient } from '@aws-sdk/client-fsx';
import { tolerate } from '../../../runtime/aws-errors.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import { PermanentError } from '../../../runtime/errors.ts';
import type { World } from '../../../runtime/world.ts';
import type { NewFileSystem } from './file-system.ts';
import { datasetLocation, type Mount } from './volumes.ts';

/** The API's defaults are SCRATCH_1 and Lustre 2.10, which the nodes' client cannot mount. */
export async function createLustre(world: World, wanted: NewFileSystem, subnetId: string): Promise<string> {
  const dataset = wanted.dataset && datasetLocation(wanted.dataset);
  const { FileSystem } = await world.aws(FSxClient).send(
    new CreateFileSystemCommand({
      ClientRequestToken: wanted.token,
      FileSystemType: 'LUSTRE',
      FileSystemTypeVersion: '2.15',
      StorageCapacity: wanted.size.gib,
      SubnetIds: [subnetId],
      SecurityGroupIds: [deploymentOf(world).storageSecurityGroupId],
      // With no ExportPath, even an export that a job asks for goes to a new prefix, never over the dataset.
      LustreConfiguration: {
        DeploymentType: 'SCRATCH_2',
        ImportPath: dataset ? `s3://${dataset.bucket}/${dataset.prefix}` : undefined,
      },
      Tags: wanted.tags,
    }),
  );
  if (!FileSystem?.FileSystemId) throw new Error('FSx named no file system in its answer');
  return FileSystem.FileSystemId;
}

/** Undefined for an id that names nothing, which includes one that FSx refuses as malformed. */
export async function describeLustre(world: World, id: string): Promise<FileSystem | undefined> {
  const call = world.aws(FSxClient).send(new DescribeFileSystemsCommand({ FileSystemIds: [id] }));
  return (await tolerate(call, 'missing', 'invalid'))?.FileSystems?.[0];
}

/** Undefined while it is being created. */
export function lustreMount(fileSystem: FileSystem): Mount | undefined {
  const { FileSystemId: id = '', FileSystemType, Lifecycle, DNSName = '', LustreConfiguration } = fileSystem;
  if (FileSystemType !== 'LUSTRE') throw new PermanentError(`${id} is FSx for ${FileSystemType}, not for Lustre`);
  const link = LustreConfiguration?.DataRepositoryConfiguration;
  if (Lifecycle === 'CREATING') return undefined;
  if (Lifecycle !== 'AVAILABLE' && Lifecycle !== 'UPDATING') {
    const why = fileSystem.FailureDetails?.Message ?? link?.FailureDetails?.Message ?? 'FSx gave no reason';
    throw new PermanentError(`FSx file system ${id} is ${Lifecycle}: ${why}`);
  }
  if (link?.Lifecycle === 'CREATING') return undefined;
  if (link?.Lifecycle === 'FAILED' || link?.Lifecycle === 'MISCONFIGURED') {
    throw new PermanentError(`FSx file system ${id} cannot read ${link.ImportPath}: ${link.FailureDetails?.Message}`);
  }
  return { id, lustre: { dnsName: DNSName, mountName: LustreConfiguration?.MountName ?? 'fsx' } };
}
