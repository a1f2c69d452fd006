"""Asynchronous training of a small network on synthetic data, with its weights on parameter servers."""

import json
import os
import time

import tensorflow.compat.v1 as tf

BATCH, WIDTH, CLASSES = 256, 512, 10
WARMUP_STEPS, TIMED_STEPS = 100, 1000

tf.disable_eager_execution()
config = json.loads(os.environ["TF_CONFIG"])
cluster = tf.train.ClusterSpec(config["cluster"])
role, index = config["task"]["type"], config["task"]["index"]
own_device = f"/job:{role}/task:{index}"
# A worker talks only to the servers, so one that has finished does not hold up the others.
options = tf.ConfigProto(device_filters=["/job:ps", own_device])
server = tf.distribute.Server(cluster, job_name=role, task_index=index, config=options)
if role == "ps":
    server.join()

with tf.device(tf.train.replica_device_setter(cluster=cluster, worker_device=own_device)):
    inputs = tf.random.normal([BATCH, WIDTH])
    labels = tf.argmax(inputs[:, :CLASSES], axis=1)
    hidden = tf.nn.relu(inputs @ tf.get_variable("hidden", [WIDTH, WIDTH]))
    logits = hidden @ tf.get_variable("output", [WIDTH, CLASSES])
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    steps = tf.train.get_or_create_global_step()
    train = tf.train.GradientDescentOptimizer(0.05).minimize(loss, steps)
    arrived = tf.get_variable("arrived", [], tf.int64, tf.zeros_initializer(), trainable=False)
    arrive = arrived.assign_add(1)

with tf.train.MonitoredTrainingSession(server.target, is_chief=index == 0, config=options) as session:

    def train_until(step: int) -> int:
        """The step counter is shared, so it counts the work of all workers."""
        while (done := session.run(steps)) < step:
            session.run(train)
        return done

    # The interval must not begin while a worker is still starting.
    session.run(arrive)
    while session.run(arrived) < cluster.num_tasks("worker"):
        time.sleep(0.05)
    first = train_until(WARMUP_STEPS)
    began = time.perf_counter()
    last = train_until(WARMUP_STEPS + TIMED_STEPS)
    seconds = time.perf_counter() - began
    if index == 0:
        print(f"loss: {session.run(loss):.3f}")
        print(f"examples_per_sec: {(last - first) * BATCH / seconds:.1f}", flush=True)
