export interface Quota {
  code: string;
  name: string;
  /** Another quota that may be the one in force. The higher counts, so that no run is refused for the wrong one. */
  alternative?: string;
}

const P_SPOT = 'L-7212CCBC';
/** The EC2 guide gives spot P5 this quota of its own, while accounts in 2026 report one for all of P. */
const P5_SPOT = 'L-C4BD4855';

/** By instance family: its name in Service Quotas, and the codes of its vCPU quotas. The first match counts. */
const CLASSES: [family: RegExp, name: string, onDemand: string, spot?: string][] = [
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

/** The vCPU quota that an instance counts against, if it is known. */
export function quotaOf(instanceType: string, spot: boolean): Quota | undefined {
  const [, name, onDemandCode, spotCode] = CLASSES.find(([family]) => family.test(instanceType)) ?? [];
  const code = spot ? spotCode : onDemandCode;
  const alternative = code === P_SPOT ? P5_SPOT : undefined;
  return code ? { code, name: `${spot ? 'spot' : 'on-demand'} ${name} instances`, alternative } : undefined;
}
