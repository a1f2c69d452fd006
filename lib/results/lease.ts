import type { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { GetObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { tolerate } from '../runtime/aws-errors.ts';
import { deploymentOf } from '../runtime/deployment.ts';
import type { World } from '../runtime/world.ts';

const LEASES = 'leases/';

export interface Lease<Value> {
  value: Value;
  version: string;
}

const locate = (world: World, name: string): { Bucket: string; Key: string } => ({
  Bucket: deploymentOf(world).bucket,
  Key: LEASES + name,
});

export async function readLease<Value>(world: World, name: string): Promise<Lease<Value> | undefined> {
  const found = await tolerate(world.aws(S3Client).send(new GetObjectCommand(locate(world, name))), 'missing');
  return found && { value: (await json(found.Body as Readable)) as Value, version: found.ETag ?? '' };
}

/**
 * Writes a lease only if it is still as `seen`, and says whether it did. A version is a hash of the value, and a lost
 * reply can turn a success into a refusal: so put the holder in the value, and read again after `false`.
 */
export async function swapLease<Value>(
  world: World,
  name: string,
  seen: Lease<Value> | undefined,
  value: Value,
): Promise<boolean> {
  const condition = seen ? { IfMatch: seen.version } : { IfNoneMatch: '*' };
  const command = new PutObjectCommand({ ...locate(world, name), Body: JSON.stringify(value), ...condition });
  return (await tolerate(world.aws(S3Client).send(command), 'precondition', 'busy', 'missing')) !== undefined;
}

/** The names of the leases under `<group>/`, the group included. */
export async function listLeases(world: World, group: string): Promise<string[]> {
  const entries = await world.results.blobs.list(`${LEASES}${group}/`);
  return entries.map(({ key }) => key.slice(LEASES.length));
}

export function deleteLease(world: World, name: string): Promise<void> {
  return world.results.blobs.delete([LEASES + name]);
}
