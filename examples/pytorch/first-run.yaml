# A first run on a real account: one small GPU, a public image, and a cap of five dollars.
# The account needs a quota of 4 vCPUs for "Running On-Demand G and VT instances".
name: first-run
limits: { maxCost: 5, maxDuration: 90m }
cluster:
  nodes: { instanceType: g6.xlarge }
source: ./workload
experiments:
  - name: train
    image: public.ecr.aws/deep-learning-containers/pytorch-training:2.9.0-gpu-py312-cu130-ubuntu22.04-ec2
    command: torchrun train.py --require-gpu
    repeat: 3
    timeout: 10m
    metrics:
      - { name: tokens_per_sec, pattern: 'tokens_per_sec: (\S+)', unit: tokens/s, better: higher }
