# Does PyTorch scale from one process to two? Needs only PyTorch on this machine:
#   eksbench run cpu.yaml
# With --target kubernetes the same runs in pods.
name: pytorch-cpu
source: ./workload
params:
  image: pytorch/pytorch:2.9.0-cuda12.8-cudnn9-runtime
experiments:
  - name: train
    image: ${{ params.image }}
    command: torchrun train.py --layers 2 --width 128 --context 64 --warmup 3 --steps 20
    env: { OMP_NUM_THREADS: 1 }
    replicas: ${{ matrix.replicas }}
    matrix:
      replicas: [1, 2]
    metrics:
      - { name: tokens_per_sec, pattern: 'tokens_per_sec: (\S+)', unit: tokens/s, better: higher }
  - name: allreduce
    image: ${{ params.image }}
    command: torchrun allreduce.py --mib 16
    env: { OMP_NUM_THREADS: 1 }
    replicas: 2
    metrics:
      - { name: busbw, pattern: 'busbw: (\S+)', unit: GB/s, better: higher }
