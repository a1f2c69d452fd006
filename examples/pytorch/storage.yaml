# Are the GPUs waiting for data? The same training reads from FSx, from EFS and from nothing, on the same node,
# with the page cache dropped before each trial. Any files serve; it reads up to 17 GB of them:
#   eksbench run storage.yaml --set dataset=s3://your-bucket/prefix/
# The bucket must be among the deployment's dataset buckets.
name: storage
limits: { maxCost: 30, maxDuration: 3h }
params:
  dataset: s3://amzn-s3-demo-bucket/imagenet/
cluster:
  nodes: { instanceType: g6.12xlarge }
storage:
  fsx: { type: fsx, dataset: "${{ params.dataset }}" }
  efs: { type: efs, dataset: "${{ params.dataset }}" }
source: ./workload
experiments:
  - name: train
    image: public.ecr.aws/deep-learning-containers/pytorch-training:2.9.0-gpu-py312-cu130-ubuntu22.04-ec2
    command: torchrun train.py --require-gpu --layers 4 --context 128 --batch 64 --steps 500 --data=${{ matrix.data.path }}
    storage: ${{ matrix.data.storage }}
    matrix:
      data:
        - { name: fsx, storage: fsx, path: /data }
        - { name: efs, storage: efs, path: /data }
        - { name: synthetic, storage: none, path: "" }
    repeat: 3
    timeout: 15m
    metrics:
      - { name: tokens_per_sec, pattern: 'tokens_per_sec: (\S+)', unit: tokens/s, better: higher }
