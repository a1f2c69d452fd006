import { copy } from '../../copy.ts';
import { connects } from '../ec2/security-groups.ts';
import {
  checkRole,
  childrenOf,
  eksTags,
  idempotent,
  inUse,
  invalidParameter,
  invalidRequest,
  listing,
  needActive,
  needChild,
} from './requests.ts';

const POLICY_PREFIX = 'arn:aws:eks::aws:cluster-access-policy/';
export const CLUSTER_ADMIN = `${POLICY_PREFIX}AmazonEKSClusterAdminPolicy`;

const soon = (aws) => aws.clock.now() + aws.seconds.accessPropagation * 1000;

export function addAccessEntry(aws, cluster, principalArn, fields) {
  const arn = aws.arn(
    'eks',
    `access-entry/${cluster}/role/${aws.account}/${principalArn.split('/').at(-1)}/${aws.newUuid()}`,
  );
  const entry = { id: `${cluster}/${principalArn}`, cluster, principalArn, arn, kind: 'STANDARD', policies: [] };
  return aws.accessEntries.add({ ...entry, effectiveAt: soon(aws), ...fields });
}

/** Inside the VPC a private endpoint's name resolves to its interfaces, so there the security groups decide. */
export function reaches(aws, cluster, { inVpc, securityGroupIds = [] }) {
  if (!cluster.endpoint) return false;
  const { vpcId, endpointPrivateAccess, endpointPublicAccess, publicAccessCidrs } = cluster.vpc;
  const inside = inVpc && securityGroupIds.some((id) => aws.securityGroups.get(id)?.vpcId === vpcId);
  if (inside && endpointPrivateAccess) return connects(aws, securityGroupIds, cluster.groups, 443);
  return endpointPublicAccess && publicAccessCidrs.includes('0.0.0.0/0');
}

/** Unreachable is a timeout, unauthenticated a 401, and not admin a 403. */
export function admits(aws, name, caller) {
  const cluster = aws.clusters.get(name);
  const entry = aws.accessEntries.get(`${name}/${caller.roleArn}`);
  const now = aws.clock.now();
  const authenticated = entry !== undefined && entry.effectiveAt <= now;
  const grantsAll = (it) =>
    it.policyArn === CLUSTER_ADMIN && it.accessScope.type === 'cluster' && it.effectiveAt <= now;
  return {
    reachable: cluster !== undefined && cluster.status !== 'DELETING' && reaches(aws, cluster, caller),
    authenticated,
    admin: authenticated && entry.policies.some(grantsAll),
  };
}

/** What a pod created now would be given. */
export function podIdentity(aws, cluster, namespace, serviceAccount) {
  const [found] = aws.podIdentities.all(
    (it) => it.cluster === cluster && it.namespace === namespace && it.serviceAccount === serviceAccount,
  );
  return found?.effectiveAt <= aws.clock.now() ? { roleArn: found.roleArn, policy: found.policy } : undefined;
}

function needEntryMode(aws, name) {
  if (needActive(aws, name).access.authenticationMode === 'CONFIG_MAP') {
    throw invalidRequest(
      "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] to perform this operation.",
    );
  }
}

function entryOf(aws, { clusterName, principalArn }) {
  needEntryMode(aws, clusterName);
  return needChild(aws, aws.accessEntries, clusterName, principalArn);
}

const entryView = ({ cluster, principalArn, arn, kind, tags }) => ({
  accessEntry: { clusterName: cluster, principalArn, accessEntryArn: arn, type: kind, kubernetesGroups: [], tags },
});
const policyView = ({ policyArn, accessScope }) => ({ policyArn, accessScope });

const associationSummary = (it) => ({
  clusterName: it.cluster,
  namespace: it.namespace,
  serviceAccount: it.serviceAccount,
  associationId: it.associationId,
  associationArn: it.arn,
});
const associationView = (it) => ({
  association: {
    ...associationSummary(it),
    roleArn: it.roleArn,
    policy: it.policy,
    disableSessionTags: it.disableSessionTags,
    tags: it.tags,
  },
});
const associationOf = (aws, input) => needChild(aws, aws.podIdentities, input.clusterName, input.associationId);

function checkSessionPolicy({ policy, disableSessionTags }) {
  if (!policy) return;
  if (!disableSessionTags) throw invalidParameter('When policy is specified, disableSessionTags must be set to true');
  if (policy.length > 2048) throw invalidParameter('The session policy is longer than 2048 characters');
  try {
    JSON.parse(policy);
  } catch {
    throw invalidParameter('The session policy is not valid JSON');
  }
}

export const operations = {
  CreateAccessEntry: (aws, input) =>
    idempotent(aws, 'CreateAccessEntry', input, () => {
      const { clusterName, principalArn, type: kind = 'STANDARD' } = input;
      needEntryMode(aws, clusterName);
      if (!/^arn:aws:iam::\d{12}:(role\/(?!aws-service-role)|user\/|root$)/.test(principalArn)) {
        throw invalidParameter(`The principalArn parameter format is not valid: ${principalArn}`);
      }
      if (aws.accessEntries.has(`${clusterName}/${principalArn}`)) {
        throw inUse('The specified access entry resource is already in use on this cluster.');
      }
      return entryView(addAccessEntry(aws, clusterName, principalArn, { kind, tags: eksTags(input.tags) }));
    }),

  DescribeAccessEntry: (aws, input) => entryView(entryOf(aws, input)),

  ListAccessEntries: (aws, input) =>
    listing(
      aws,
      childrenOf(aws, aws.accessEntries, input.clusterName),
      input,
      'accessEntries',
      (it) => it.principalArn,
    ),

  DeleteAccessEntry(aws, input) {
    aws.accessEntries.delete(entryOf(aws, input).id);
    return {};
  },

  AssociateAccessPolicy(aws, input) {
    const { clusterName, principalArn, policyArn, accessScope } = input;
    const entry = entryOf(aws, input);
    if (entry.kind !== 'STANDARD') throw invalidParameter('Access policies need an access entry of type STANDARD');
    if (!policyArn?.startsWith(POLICY_PREFIX) || !accessScope?.type)
      throw invalidParameter('Invalid policyArn or accessScope');
    const effectiveAt = entry.policies.find((it) => it.policyArn === policyArn)?.effectiveAt ?? soon(aws);
    const policy = { policyArn, accessScope: copy(accessScope), effectiveAt };
    entry.policies = [...entry.policies.filter((it) => it.policyArn !== policyArn), policy];
    return { clusterName, principalArn, associatedAccessPolicy: policyView(policy) };
  },

  ListAssociatedAccessPolicies: (aws, input) =>
    listing(aws, entryOf(aws, input).policies, input, 'associatedAccessPolicies', policyView),

  CreatePodIdentityAssociation: (aws, input) =>
    idempotent(aws, 'CreatePodIdentityAssociation', input, () => {
      const { clusterName: cluster, namespace, serviceAccount, roleArn, policy, disableSessionTags = false } = input;
      needActive(aws, cluster);
      checkRole(aws, roleArn);
      checkSessionPolicy(input);
      const key = `${cluster}/${namespace}/${serviceAccount}`;
      const [earlier] = aws.podIdentities.all((it) => it.key === key);
      if (earlier) throw inUse(`Association already exists: ${earlier.associationId}`);
      const associationId = aws.newId('a');
      const arn = aws.arn('eks', `podidentityassociation/${cluster}/${associationId}`);
      const fields = {
        key,
        arn,
        associationId,
        cluster,
        namespace,
        serviceAccount,
        roleArn,
        policy,
        disableSessionTags,
      };
      const id = `${cluster}/${associationId}`;
      return associationView(
        aws.podIdentities.add({ id, ...fields, effectiveAt: soon(aws), tags: eksTags(input.tags) }),
      );
    }),

  DescribePodIdentityAssociation: (aws, input) => associationView(associationOf(aws, input)),

  ListPodIdentityAssociations(aws, input) {
    const found = childrenOf(aws, aws.podIdentities, input.clusterName).filter((it) =>
      ['namespace', 'serviceAccount'].every((key) => !input[key] || input[key] === it[key]),
    );
    return listing(aws, found, input, 'associations', associationSummary);
  },

  DeletePodIdentityAssociation(aws, input) {
    const association = associationOf(aws, input);
    aws.podIdentities.delete(association.id);
    return associationView(association);
  },
};
