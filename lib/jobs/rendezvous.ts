import type { Workload } from '../plan/plan.ts';
import { slotsOf } from './workload.ts';

export interface Address {
  host: string;
  port: number;
}

export const TORCH_PORT = 29500;

/** What torch.distributed and torchrun read, apart from the replica's rank. */
export function torchEnv(role: Workload, nodes: number, master: Address): Record<string, string> {
  return {
    WORLD_SIZE: String(nodes),
    MASTER_ADDR: master.host,
    MASTER_PORT: String(master.port),
    PET_NNODES: String(nodes),
    PET_NPROC_PER_NODE: String(slotsOf(role)),
    PET_MASTER_ADDR: master.host,
    PET_MASTER_PORT: String(master.port),
  };
}

export const RANK_VARIABLES = ['RANK', 'PET_NODE_RANK'];
