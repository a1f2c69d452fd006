import {
  type Addon,
  CreateAddonCommand,
  DescribeAddonCommand,
  EKSClient,
  UpdateAddonCommand,
} from '@aws-sdk/client-eks';
import { tolerate } from '../../../runtime/aws-errors.ts';
import { PermanentError } from '../../../runtime/errors.ts';
import type { Run } from '../../target.ts';
import { ownerTags } from '../tags.ts';

const CNI = 'vpc-cni';

/** The add-ons that EKS itself installs on every cluster, at its default version for the cluster's. */
export const MANAGED_ADDONS = [CNI, 'eks-pod-identity-agent'];

/**
 * Gives the add-on once EKS has taken it with the run's settings, or undefined while another update is in the way.
 * It does not wait for ACTIVE, which needs nodes.
 */
export async function ensureManagedAddon(run: Run, clusterName: string, addonName: string): Promise<Addon | undefined> {
  const client = run.world.aws(EKSClient);
  const tags = ownerTags(run);
  // The CNI makes interfaces of its own, which no launch template can tag.
  const configurationValues =
    addonName === CNI ? JSON.stringify({ env: { ADDITIONAL_ENI_TAGS: JSON.stringify(tags) } }) : undefined;
  const wanted = { clusterName, addonName, configurationValues, resolveConflicts: 'OVERWRITE' } as const;
  const addon = (await tolerate(client.send(new DescribeAddonCommand({ clusterName, addonName })), 'missing'))?.addon;
  if (!addon) return (await tolerate(client.send(new CreateAddonCommand({ ...wanted, tags })), 'busy'))?.addon;
  if (addon.status === 'CREATE_FAILED') {
    const issues = (addon.health?.issues ?? []).map(({ message }) => message).join('; ');
    throw new PermanentError(`EKS could not install ${addonName}: ${issues || 'it gave no reason'}`);
  }
  if (!configurationValues || addon.configurationValues === configurationValues) return addon;
  return (await tolerate(client.send(new UpdateAddonCommand(wanted)), 'busy')) && addon;
}
