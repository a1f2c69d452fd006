# How many short tasks a second can the cluster start and finish, and how long does each wait?
name: task-throughput
limits: { maxCost: 5, maxDuration: 2h }
cluster:
  nodes: { instanceType: c7i.2xlarge, count: 3 }
experiments:
  - name: tasks
    image: public.ecr.aws/docker/library/busybox:1.37
    command: "true"
    tasks: 1000
    replicas: ${{ matrix.concurrency }}
    matrix:
      concurrency: [10, 50]
    repeat: 3
    timeout: 15m
