import {
  AssociateAccessPolicyCommand,
  CreateAccessEntryCommand,
  CreatePodIdentityAssociationCommand,
  EKSClient,
  ListPodIdentityAssociationsCommand,
} from '@aws-sdk/client-eks';
import { namespaceOf, serviceAccountName } from '../../../jobs/names.ts';
import { tolerate } from '../../../runtime/aws-errors.ts';
import { deploymentOf } from '../../../runtime/deployment.ts';
import type { Run } from '../../target.ts';
import { ownerTags } from '../tags.ts';
import { jobPolicy } from './job-policy.ts';

// EKS answers ResourceInUseException both for what exists and while another update runs. So after that answer each
// function looks, and gives false for "not yet".

export async function grantAdmin(run: Run, clusterName: string, principalArn: string): Promise<boolean> {
  const client = run.world.aws(EKSClient);
  await tolerate(
    client.send(new CreateAccessEntryCommand({ clusterName, principalArn, tags: ownerTags(run) })),
    'busy',
  );
  const associate = new AssociateAccessPolicyCommand({
    clusterName,
    principalArn,
    policyArn: `arn:${deploymentOf(run.world).partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy`,
    accessScope: { type: 'cluster' },
  });
  return (await tolerate(client.send(associate), 'busy', 'missing')) !== undefined;
}

/** Before the service account exists, since a pod that starts before its association gets no credentials. */
export async function grantPodIdentity(run: Run, clusterName: string): Promise<boolean> {
  const client = run.world.aws(EKSClient);
  const deployment = deploymentOf(run.world);
  const subject = { clusterName, namespace: namespaceOf(run.plan, run.id), serviceAccount: serviceAccountName(run.id) };
  const create = new CreatePodIdentityAssociationCommand({
    ...subject,
    roleArn: deployment.roles.job,
    policy: jobPolicy(deployment, run.plan, run.id),
    // EKS takes a session policy only without session tags.
    disableSessionTags: true,
    tags: ownerTags(run),
  });
  if (await tolerate(client.send(create), 'busy')) return true;
  const { associations = [] } = await client.send(new ListPodIdentityAssociationsCommand(subject));
  return associations.length > 0;
}
