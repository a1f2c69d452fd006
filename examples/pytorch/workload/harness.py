"""What the benchmarks share: joining the job under torchrun, and timing that can be trusted."""

import os
import subprocess
import time

import torch
import torch.distributed as dist


def start(require_gpu: bool) -> torch.device:
    """Joins the process group, with NCCL on GPUs and Gloo on CPUs, and says what it runs on."""
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
        dist.init_process_group("nccl", device_id=device)
        query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
        say(f"GPU {device.index}: {torch.cuda.get_device_name(device)}")
        say(f"Driver Version: {subprocess.check_output(query, text=True).split()[0]}")
    elif require_gpu:
        raise SystemExit("PyTorch sees no GPU, and a CPU's figure must not pass for a GPU's")
    else:
        device = torch.device("cpu")
        dist.init_process_group("gloo")
    say(f"PyTorch {torch.__version__}, {dist.get_backend()}, {dist.get_world_size()} rank(s) on {device.type}")
    return device


def finish() -> None:
    """Exits without Python's shutdown, where Gloo can wait for ever on a thread that needs the interpreter's lock."""
    dist.destroy_process_group()
    os._exit(0)


def say(line: str) -> None:
    if dist.get_rank() == 0:
        print(line, flush=True)


def across_ranks(value: float, device: torch.device, op: dist.ReduceOp) -> float:
    tensor = torch.tensor([value], dtype=torch.float64, device=device)
    dist.all_reduce(tensor, op)
    return tensor.item()


def synchronize(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def timed(step, count: int, device: torch.device) -> float:
    """Seconds for `count` steps on the slowest rank, with all queued GPU work inside the interval."""
    synchronize(device)
    dist.barrier()
    began = time.perf_counter()
    for _ in range(count):
        step()
    synchronize(device)
    return across_ranks(time.perf_counter() - began, device, dist.ReduceOp.MAX)
