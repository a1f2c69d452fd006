import { DeleteNetworkInterfaceCommand, DeleteVolumeCommand, EC2Client } from '@aws-sdk/client-ec2';
import {
  DeletePodIdentityAssociationCommand,
  DescribePodIdentityAssociationCommand,
  EKSClient,
  paginateListPodIdentityAssociations,
} from '@aws-sdk/client-eks';
import { tolerate } from '../../../runtime/aws-errors.ts';
import type { World } from '../../../runtime/world.ts';
import type { RunRef } from '../../target.ts';
import { everyPage } from '../pages.ts';
import { CLUSTER_TAG, isOwnedBy, tagsOf } from '../tags.ts';
import { listInterfaces, listVolumes } from './ec2-listings.ts';
import { CNI_CLUSTER_TAG, type Holder, listOwned, named, OWNED } from './links.ts';
import type { Found } from './pass.ts';
import type { Standing } from './scope.ts';

export const deleteInterface = (world: World, id: string | undefined): Promise<unknown> =>
  world.aws(EC2Client).send(new DeleteNetworkInterfaceCommand({ NetworkInterfaceId: id }));

/** An attached interface is never detached: it goes with its instance, or is found again once loose. */
export function findInterfaces(holder: Holder, instances: Set<string>): Promise<Found[]>[] {
  const { world } = holder.run;
  const listings = listOwned(
    holder,
    [named(CNI_CLUSTER_TAG)],
    (filters) => listInterfaces(world, filters),
    ({ TagSet }) => TagSet,
  );
  return listings.map(async (listing) =>
    (await listing).flatMap(({ NetworkInterfaceId: id = '', Status, Attachment, TagSet }): Found[] => {
      if (Status === 'available') return [{ id, remove: () => deleteInterface(world, id) }];
      // The CNI of a cluster that stays puts this run's tags on other nodes' interfaces too.
      const cluster = tagsOf(TagSet)[CNI_CLUSTER_TAG];
      const stays = cluster && !holder.clusters.includes(cluster) && !instances.has(Attachment?.InstanceId ?? '');
      return stays ? [] : [{ id, detail: `attached to ${Attachment?.InstanceId ?? 'another service'}` }];
    }),
  );
}

export function findVolumes(holder: Holder): Promise<Found[]>[] {
  const { world } = holder.run;
  const listings = listOwned(
    holder,
    [OWNED],
    (filters) => listVolumes(world, filters),
    ({ Tags }) => Tags,
  );
  return listings.map(async (listing) =>
    (await listing).map(({ VolumeId: id = '', State }) => {
      const remove = (): Promise<unknown> => world.aws(EC2Client).send(new DeleteVolumeCommand({ VolumeId: id }));
      return State === 'available' || State === 'error' ? { id, remove } : { id, detail: State };
    }),
  );
}

/** Whether claims made inside a cluster have left volumes. */
export async function hasClaimedVolumes(world: World, cluster: string): Promise<boolean> {
  return (await listVolumes(world, OWNED(cluster))).some(({ Tags }) => tagsOf(Tags)[CLUSTER_TAG] === undefined);
}

export async function findPodIdentities(run: RunRef, { name: clusterName, cluster, fate }: Standing): Promise<Found[]> {
  // A cluster that is being made has none, and one that is being deleted takes them with it.
  if (cluster?.status !== 'ACTIVE' && cluster?.status !== 'UPDATING') return [];
  const client = run.world.aws(EKSClient);
  const all = await everyPage(
    paginateListPodIdentityAssociations({ client }, { clusterName }),
    (page) => page.associations,
  );
  const found = all.map(async ({ associationId: id = '', ownerArn }): Promise<Found[]> => {
    const ref = { clusterName, associationId: id };
    // An add-on's association can only be deleted with the add-on.
    if (ownerArn) return [];
    if (fate !== 'delete') {
      const answer = await tolerate(client.send(new DescribePodIdentityAssociationCommand(ref)), 'missing');
      if (!isOwnedBy(run, answer?.association?.tags)) return [];
    }
    return [{ id, remove: () => client.send(new DeletePodIdentityAssociationCommand(ref)) }];
  });
  return (await Promise.all(found)).flat();
}
