# Did last night's AMI slow the network? Drop this under configs/ in the deployment's bucket and it runs every night;
# `eksbench run` runs it once. A trial in which NCCL fell back to sockets is invalid, not slow.
name: nccl-nightly
schedule: cron(0 3 * * ? *)
limits: { maxCost: 80, maxDuration: 2h, waitForCapacity: 30m }
cluster:
  nodes: { instanceType: p5.48xlarge }
experiments:
  - name: all-reduce
    kind: mpijob
    image: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9
    # mpirun starts one rank for each GPU.
    command: >-
      /opt/amazon/openmpi/bin/mpirun --allow-run-as-root --bind-to none -x PATH -x LD_LIBRARY_PATH
      /opt/nccl-tests/build/all_reduce_perf -b 8 -e 16G -f 2 -g 1 -c 1 -n 20
    replicas: 2
    repeat: 3
    timeout: 10m
    metrics: [nccl]
    expect:
      busbw_peak: { maxRegression: 5% }
