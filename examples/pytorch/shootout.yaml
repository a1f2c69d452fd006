# Which instance type trains most cheaply, and does it scale? The report gives dollars per million tokens
# and scaling efficiency. AWS's image has the NCCL plugin for EFA; with a stock PyTorch image, set `efa: false`.
name: shootout
target: eks
limits: { maxCost: 60, maxDuration: 2h }
source: ./workload
x-gpu-job: &gpu-job
  image: public.ecr.aws/deep-learning-containers/pytorch-training:2.9.0-gpu-py312-cu130-ubuntu22.04-ec2
  nodes: { instanceType: "${{ matrix.hw.type }}" }
  repeat: 3
  timeout: 10m
x-hardware: &hardware
  - { name: a10g, type: g5.12xlarge, batch: 8 }
  - { name: l4, type: g6.12xlarge, batch: 8 }
  - { name: l40s, type: g6e.12xlarge, batch: 16 }
experiments:
  - <<: *gpu-job
    name: train
    command: torchrun train.py --require-gpu --batch ${{ matrix.hw.batch }}
    replicas: ${{ matrix.nodes }}
    matrix:
      hw: *hardware
      nodes: [1, 2]
    metrics:
      - { name: tokens_per_sec, pattern: 'tokens_per_sec: (\S+)', unit: tokens/s, better: higher }
  - <<: *gpu-job
    name: allreduce
    command: torchrun allreduce.py --require-gpu
    replicas: 2
    matrix:
      hw: *hardware
    metrics:
      - { name: busbw, pattern: 'busbw: (\S+)', unit: GB/s, better: higher }
