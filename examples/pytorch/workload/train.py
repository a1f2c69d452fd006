"""Data-parallel training of a small causal transformer over bytes. Run it with torchrun."""

import argparse
import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import torch
import torch.distributed as dist
from harness import finish, say, start, timed
from torch import nn
from torch.utils.data import DataLoader, Dataset

VOCABULARY = 256
HEAD_WIDTH = 64


class Transformer(nn.Module):
    def __init__(self, layers: int, width: int, context: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, width)
        self.positions = nn.Parameter(torch.zeros(context, width))
        layer = nn.TransformerEncoderLayer(width, width // HEAD_WIDTH, 4 * width, 0.0, batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, layers, nn.LayerNorm(width), enable_nested_tensor=False)
        self.head = nn.Linear(width, VOCABULARY)
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(context), persistent=False)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.head(self.layers(self.tokens(tokens) + self.positions, mask=self.mask, is_causal=True))


class FileSamples(Dataset):
    """Reads all of each sample, as an image loader would, and trains on its first bytes."""

    def __init__(self, samples: list[tuple[Path, int]], size: int, length: int) -> None:
        self.samples, self.size, self.length = samples, size, length

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> torch.Tensor:
        path, offset = self.samples[index]
        with path.open("rb") as file:
            file.seek(offset)
            head = bytearray(file.read(self.size)[: self.length].ljust(self.length, b"\0"))
        return torch.frombuffer(head, dtype=torch.uint8).long()


def samples_in(folder: Path, size: int) -> Iterator[tuple[Path, int]]:
    for path in sorted(folder.iterdir()):
        if path.is_dir():
            yield from samples_in(path, size)
        else:
            yield from ((path, offset) for offset in range(0, path.stat().st_size, size))


def batches(args: argparse.Namespace, device: torch.device) -> Iterator[torch.Tensor]:
    if not args.data:
        return itertools.repeat(torch.randint(VOCABULARY, (args.batch, args.context + 1), device=device))
    # No sample is read twice, since the second read would come from memory.
    each = (args.warmup + args.steps) * args.batch
    needed, size = each * dist.get_world_size(), args.sample_kib * 1024
    samples = list(itertools.islice(samples_in(Path(args.data), size), needed))
    if len(samples) < needed:
        raise SystemExit(f"{args.data} holds {len(samples)} samples, and this needs {needed}: lower --steps or --sample-kib")
    own = FileSamples(samples[dist.get_rank() * each :][:each], size, args.context + 1)
    loader = DataLoader(own, args.batch, num_workers=args.loaders, pin_memory=device.type == "cuda")
    return (batch.to(device, non_blocking=True) for batch in loader)


def main(args: argparse.Namespace) -> None:
    device = start(args.require_gpu)
    torch.manual_seed(dist.get_rank())
    model = Transformer(args.layers, args.width, args.context).to(device)
    model = nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    use_bf16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    say(f"{sum(p.numel() for p in model.parameters()) / 1e6:.1f} M parameters in {'bf16' if use_bf16 else 'fp32'}")
    source = batches(args, device)
    losses = []

    def step() -> None:
        tokens = next(source)
        with torch.autocast(device.type, torch.bfloat16, enabled=use_bf16):
            loss = nn.functional.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())

    timed(step, args.warmup, device)
    seconds = timed(step, args.steps, device)
    if not math.isfinite(losses[-1].item()):
        raise SystemExit("the loss is not finite, so the speed means nothing")
    say(f"loss: {losses[0].item():.3f} -> {losses[-1].item():.3f}")
    say(f"tokens_per_sec: {args.steps * args.batch * args.context * dist.get_world_size() / seconds:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--width", type=int, default=768, help=f"a multiple of {HEAD_WIDTH}")
    parser.add_argument("--context", type=int, default=1024)
    parser.add_argument("--batch", type=int, default=8, help="for each rank")
    parser.add_argument("--warmup", type=int, default=10)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--data", default="", help="a folder of any files; without it the data is synthetic")
    parser.add_argument("--sample-kib", type=int, default=128, help="the most that is read for one sample")
    parser.add_argument("--loaders", type=int, default=4, help="reading processes for each rank")
    parser.add_argument("--require-gpu", action="store_true")
    main(parser.parse_args())
    finish()
