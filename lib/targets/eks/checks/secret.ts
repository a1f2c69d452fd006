import type { Secret } from '../../../plan/plan.ts';
import { faultOf } from '../../../runtime/aws-errors.ts';
import type { World } from '../../../runtime/world.ts';
import { resolveSecrets } from '../../../secrets/resolve.ts';
import type { Finding } from './checklist.ts';

/** A denial proves nothing: the run reads its secrets with another role, and from inside the VPC. */
export async function checkSecret(world: World, secret: Secret): Promise<Finding> {
  await resolveSecrets(world, [secret]).catch((error: Error) => {
    throw faultOf(error.cause) === 'denied' ? error.cause : error;
  });
  return { detail: `${secret.name} is readable` };
}
