import type { InstanceType } from '../../../plan/plan.ts';

export interface InterfaceSlot {
  NetworkCardIndex: number;
  DeviceIndex: number;
  InterfaceType: 'interface' | 'efa-only';
}

/** Families whose first card carries only ordinary traffic, and whose other cards each take one EFA. */
const FIRST_CARD_WITHOUT_EFA = /^p6-b300\./;

export const PRIMARY_INTERFACE: InterfaceSlot = { NetworkCardIndex: 0, DeviceIndex: 0, InterfaceType: 'interface' };

/**
 * The layout of the EC2 guide for instances with several network cards: one ordinary interface, and an EFA without
 * an IP address on each card that takes one. Undefined for a type whose cards and EFAs match in no known way,
 * since a guess would launch and then measure part of the bandwidth.
 */
export function efaLayout({ name, networkCards, efaInterfaces }: InstanceType): InterfaceSlot[] | undefined {
  const firstCard = FIRST_CARD_WITHOUT_EFA.test(name) ? 1 : 0;
  if (efaInterfaces === 0 || firstCard + efaInterfaces !== networkCards) return undefined;
  const efas = Array.from({ length: efaInterfaces }, (_, index): InterfaceSlot => {
    const card = firstCard + index;
    return { NetworkCardIndex: card, DeviceIndex: card === 0 ? 1 : 0, InterfaceType: 'efa-only' };
  });
  return [PRIMARY_INTERFACE, ...efas];
}
