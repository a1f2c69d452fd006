# One file for every event: a small benchmark on the CI runner for releases, and a large one on EKS for pushes.
# The workflow passes the event as --trigger.
name: ci
limits: { maxCost: 15, maxDuration: 55m }
params:
  commit: unknown
source: ./workload
x-metrics: &metrics
  - { name: tokens_per_sec, pattern: 'tokens_per_sec: (\S+)', unit: tokens/s, better: higher }
experiments:
  - name: small
    when: { trigger: [release, manual], target: local }
    command: torchrun train.py --layers 2 --width 128 --context 64
    replicas: 2
    repeat: 3
    timeout: 5m
    metrics: *metrics
  - name: large
    when: { trigger: [push, manual], target: eks }
    image: public.ecr.aws/deep-learning-containers/pytorch-training:2.9.0-gpu-py312-cu130-ubuntu22.04-ec2
    command: torchrun train.py --require-gpu
    nodes: { instanceType: g6.12xlarge }
    replicas: 2
    repeat: 3
    timeout: 5m
    metrics: *metrics
    expect:
      tokens_per_sec: { maxRegression: 5% }
