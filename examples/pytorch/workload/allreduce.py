"""All-reduce bandwidth at one message size. Run it with torchrun, on two ranks or more."""

import argparse

import torch
import torch.distributed as dist
from harness import finish, say, start, timed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--mib", type=int, default=256, help="message size")
parser.add_argument("--warmup", type=int, default=5)
parser.add_argument("--steps", type=int, default=20)
parser.add_argument("--require-gpu", action="store_true")
args = parser.parse_args()

device = start(args.require_gpu)
ranks = dist.get_world_size()
if ranks < 2:
    raise SystemExit("one rank has nothing to exchange: raise replicas or gpus")

message = torch.full((args.mib * 2**20 // 4,), float(dist.get_rank() + 1), device=device)
dist.all_reduce(message)
if not bool((message == ranks * (ranks + 1) / 2).all()):
    raise SystemExit("the all-reduce gave a wrong sum")

message.zero_()
timed(lambda: dist.all_reduce(message), args.warmup, device)
seconds = timed(lambda: dist.all_reduce(message), args.steps, device) / args.steps
# As nccl-tests defines it, so that it is comparable between numbers of ranks.
bus_bandwidth = message.nbytes / seconds * 2 * (ranks - 1) / ranks
say(f"busbw: {bus_bandwidth / 1e9:.4f} GB/s")
finish()
