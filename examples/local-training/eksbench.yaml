# Does data-parallel training scale on this machine? Needs only Node.
name: local-training
params: { steps: 60 }
experiments:
  - name: train
    command: node train.mjs ${{ params.steps }}
    replicas: ${{ matrix.replicas }}
    matrix:
      replicas: [1, 2]
    repeat: 3
    timeout: 2m
    metrics:
      - { name: samples_per_sec, pattern: 'samples/s (\S+)', unit: samples/s, better: higher, skipFirst: 1 }
      - { name: loss, pattern: 'loss (\S+)', reduce: last, better: lower }
    expect:
      loss: { max: 0.5 }
