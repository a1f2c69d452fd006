# What throughput and latency does one GPU give as the load grows? The server starts fresh for each trial.
name: vllm
limits: { maxCost: 10, maxDuration: 3h }
params:
  image: vllm/vllm-openai:v0.23.0
  model: Qwen/Qwen3-0.6B
cluster:
  nodes: { instanceType: g6.2xlarge }
experiments:
  - name: serve
    services:
      llm:
        image: ${{ params.image }}
        command: vllm serve ${{ params.model }} --port 8000 --max-model-len 4096
        gpus: 1
        port: 8000
        ready: /health
    image: ${{ params.image }}
    command: >-
      vllm bench serve --host $LLM_HOST --port $LLM_PORT --model ${{ params.model }}
      --dataset-name random --random-input-len 512 --random-output-len 128 --ignore-eos
      --num-prompts 500 --max-concurrency ${{ matrix.concurrency }}
    gpus: 0
    matrix:
      concurrency: [8, 64]
    repeat: 3
    timeout: 15m
    metrics: [vllm]
