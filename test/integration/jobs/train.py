"""Data-parallel training on the CPU, which fails unless every rank ends with the same weights."""

import os
import time

import torch
import torch.distributed as dist

STEPS, BATCH = 30, 32

dist.init_process_group("gloo")
rank, world = dist.get_rank(), dist.get_world_size()
torch.manual_seed(rank)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(16, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

start = time.perf_counter()
for _ in range(STEPS):
    inputs = torch.randn(BATCH, 16)
    loss = torch.nn.functional.mse_loss(model(inputs), inputs.sum(1, keepdim=True))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
seconds = time.perf_counter() - start

weights = [torch.empty_like(model.module.weight) for _ in range(world)]
dist.all_gather(weights, model.module.weight.detach())
assert all(torch.equal(each, weights[0]) for each in weights)
if rank == 0:
    print(f"world {world} loss {loss.item():.6f} samples/s {STEPS * BATCH * world / seconds:.1f}", flush=True)
# Gloo can deadlock in Python's shutdown.
os._exit(0)
