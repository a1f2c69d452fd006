# Does the operator matter? The same parameter-server training under Kubeflow's and under Volcano's.
# With TensorFlow installed, --target local runs the first of them on this machine.
name: parameter-servers
limits: { maxCost: 5, maxDuration: 2h }
cluster:
  nodes: { instanceType: c7i.2xlarge }
source: ./workload
x-training: &training
  image: tensorflow/tensorflow:2.19.0
  command: python train.py
  resources: { cpu: 2, memory: 4Gi }
  roles:
    ps: { replicas: 1 }
    worker: { replicas: 2 }
  repeat: 3
  timeout: 10m
  metrics:
    - { name: examples_per_sec, pattern: 'examples_per_sec: (\S+)', unit: examples/s, better: higher }
experiments:
  - <<: *training
    name: kubeflow
    kind: tfjob
  - <<: *training
    name: volcano
    kind: volcano
    when: { target: [eks, kubernetes] }
    volcano:
      minAvailable: 3
      plugins: { tensorflow: [--port=2222] }
      policies: [{ role: worker, event: TaskCompleted, action: CompleteJob }]
