export interface Quota {
  code: string;
  name: string;
}

export const P_SPOT = 'L-7212CCBC';
export const P5_SPOT = 'L-C4BD4855';

type Class = [family: RegExp, name: string, onDemand?: string, spot?: string];

/** By instance family: its name in Service Quotas, and the codes of its vCPU quotas. The first match counts. */
const CLASSES: Class[] = [
  [/^trn/, 'Trn', 'L-2C3B7624', 'L-6B0D517C'],
  [/^inf/, 'Inf', 'L-1945791B', 'L-B5D1601B'],
  [/^dl/, 'DL', 'L-6E869C2A', 'L-85EED4F7'],
  [/^hpc/, 'HPC', 'L-F7808C92'],
  [/^p/, 'P', 'L-417A185B', P_SPOT],
  [/^(g|vt)/, 'G and VT', 'L-DB2E81BA', 'L-3819A6DF'],
  [/^f/, 'F', 'L-74FC7D96', 'L-88CF9481'],
  [/^x/, 'X', 'L-7295265B', 'L-E3A00192'],
  [/^u/, 'High Memory', 'L-43DA4232'],
  [/^(?!mac)[acdhimrtz]/, 'Standard', 'L-1216C47A', 'L-34B43A08'],
];

/** Spot P as the EC2 guide divides it. It names no quota for P6. */
const SPLIT_SPOT_P: Class[] = [
  [/^p[2-4]/, 'P4, P3 and P2', undefined, P_SPOT],
  [/^p5/, 'P5', undefined, P5_SPOT],
  [/^p/, 'P'],
];

/** The vCPU quota that an instance counts against, if it is known. `splitP` is for an account where P5 has its own. */
export function quotaOf(instanceType: string, spot: boolean, splitP: boolean = false): Quota | undefined {
  const classes = spot && splitP ? [...SPLIT_SPOT_P, ...CLASSES] : CLASSES;
  const [, name, onDemandCode, spotCode] = classes.find(([family]) => family.test(instanceType)) ?? [];
  const code = spot ? spotCode : onDemandCode;
  return code ? { code, name: `${spot ? 'spot' : 'on-demand'} ${name} instances` } : undefined;
}
