import type { Follower } from './lines.ts';

/** What NCCL said about its network. It says so when NCCL_DEBUG is INFO. */
export interface Transport {
  sockets?: true;
  libfabric?: true;
  otherProvider?: true;
}

export const transport: Follower<Transport> = {
  needles: ['INFO Using network ', 'NET/OFI Selected '],
  read(state: Transport, line: string): void {
    const network = /NCCL INFO Using network (?:AWS )?(\w+)/.exec(line)?.[1];
    const provider = /Selected provider is (\w+)/i.exec(line)?.[1];
    if (network === 'Socket') state.sockets = true;
    if (network === 'Libfabric' || network === 'OFI' || provider === 'efa') state.libfabric = true;
    if (provider && /^(?:tcp|sockets|udp|net)/.test(provider)) state.otherProvider = true;
  },
};

/** Why a trial that was given EFA did not measure it. A job that never used NCCL has nothing to prove. */
export function efaProblem(logs: { replica: string; transport: Transport }[], usedNccl: boolean): string | undefined {
  const slow = logs.find(({ transport }) => transport.sockets || transport.otherProvider);
  if (slow) {
    const cure = slow.transport.sockets
      ? 'Use an image with libfabric and the aws-ofi-nccl plugin'
      : 'libfabric did not choose its efa provider: check FI_PROVIDER';
    return `NCCL ran over sockets in ${slow.replica}, although the trial was given EFA. ${cure}, or set efa: false`;
  }
  if (usedNccl && !logs.some(({ transport }) => transport.libfabric)) {
    return 'the trial was given EFA, but no log shows that NCCL used it. Leave NCCL_DEBUG at INFO, with INIT in NCCL_DEBUG_SUBSYS and no NCCL_DEBUG_FILE, or set efa: false';
  }
  return undefined;
}
