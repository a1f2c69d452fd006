/** The ids of the zones in which EKS refuses a control plane. */
export const NO_CONTROL_PLANE = ['use1-az3', 'usw1-az2', 'cac1-az3'];
