import { awsError } from './errors.ts';
import { page } from './requests.ts';

export const CLUSTER_QUOTA = 'L-1194D53C';
export const GROUP_SIZE_QUOTA = 'L-BD136A63';
const P_SPOT = 'L-7212CCBC';
const P5_SPOT = 'L-C4BD4855';
const EKS_DEFAULTS = { [CLUSTER_QUOTA]: 100, [GROUP_SIZE_QUOTA]: 450 };
/** More than any test needs. A new account has 0 for every accelerated family. */
const AMPLE_VCPUS = 100_000;

// family, its name in the quota, on-demand code, spot code
const FAMILIES = [
  [/^p\d/, 'P', 'L-417A185B', P_SPOT],
  [/^(gr?|vt)\d/, 'G and VT', 'L-DB2E81BA', 'L-3819A6DF'],
  [/^trn/, 'Trn', 'L-2C3B7624', 'L-6B0D517C'],
  [/^inf/, 'Inf', 'L-1945791B', 'L-B5D1601B'],
  [/^/, 'Standard (A, C, D, H, I, M, R, T, Z)', 'L-1216C47A', 'L-34B43A08'],
];

const QUOTAS = [
  { ServiceCode: 'eks', QuotaCode: CLUSTER_QUOTA, QuotaName: 'Clusters' },
  { ServiceCode: 'eks', QuotaCode: GROUP_SIZE_QUOTA, QuotaName: 'Nodes per managed node group' },
  { ServiceCode: 'ec2', QuotaCode: P5_SPOT, QuotaName: 'All P5 Spot Instance Requests' },
  ...FAMILIES.flatMap(([, name, onDemand, spot]) => [
    { ServiceCode: 'ec2', QuotaCode: onDemand, QuotaName: `Running On-Demand ${name} instances` },
    { ServiceCode: 'ec2', QuotaCode: spot, QuotaName: `All ${name} Spot Instance Requests` },
  ]),
];

/** The EC2 guide gives spot P5 its own quota. `oneSpotP` is an account as users report it, where that one is idle. */
const splitsP = (aws) => !aws.settings.oneSpotP;

export const quotaValue = (aws, code) => aws.quotas.get(code) ?? EKS_DEFAULTS[code] ?? AMPLE_VCPUS;

export function quotaFor(aws, instanceType, market) {
  const [, , onDemand, spot] = FAMILIES.find(([family]) => family.test(instanceType));
  const spotCode = splitsP(aws) && instanceType.startsWith('p5') ? P5_SPOT : spot;
  const code = market === 'spot' ? spotCode : onDemand;
  return { code, value: quotaValue(aws, code) };
}

const view = (aws, quota) => ({
  ...quota,
  ...(quota.QuotaCode === P_SPOT && splitsP(aws) && { QuotaName: 'All P4, P3 and P2 Spot Instance Requests' }),
  Value: quotaValue(aws, quota.QuotaCode),
  Unit: 'None',
  Adjustable: true,
});

function need({ ServiceCode, QuotaCode }) {
  const quota = QUOTAS.find((it) => it.ServiceCode === ServiceCode && it.QuotaCode === QuotaCode);
  if (!quota) throw awsError('NoSuchResourceException', `The quota ${QuotaCode} of ${ServiceCode} does not exist`);
  return quota;
}

export const operations = {
  GetServiceQuota: (aws, input) => ({ Quota: view(aws, need(input)) }),

  GetAWSDefaultServiceQuota(aws, input) {
    const quota = view(aws, need(input));
    const Value = quota.QuotaName.includes('Standard') ? 5 : 0;
    return { Quota: { ...quota, Value: EKS_DEFAULTS[quota.QuotaCode] ?? Value } };
  },

  ListServiceQuotas(aws, { ServiceCode, NextToken, MaxResults = 100 }) {
    const [found, next] = page(
      aws,
      QUOTAS.filter((it) => it.ServiceCode === ServiceCode),
      NextToken,
      MaxResults,
    );
    return { Quotas: found.map((quota) => view(aws, quota)), NextToken: next };
  },
};
