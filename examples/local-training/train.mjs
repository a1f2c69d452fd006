// Data-parallel training of a small neural network. Each replica computes gradients on its own batch,
// and they are averaged over TCP through rank 0, so every replica takes the same step.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';

const { RANK = '0', WORLD_SIZE = '1', MASTER_ADDR = '127.0.0.1', MASTER_PORT = '29500' } = process.env;
const [rank, world, steps] = [RANK, WORLD_SIZE, process.argv[2] ?? 60].map(Number);
const [INPUTS, HIDDEN, BATCH, RATE, REPORT_EVERY] = [64, 64, 256, 0.2, 10];

function randomFrom(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 31 - 1;
  };
}

// The same seed everywhere gives the same teacher and first weights; each rank draws its own data.
const common = randomFrom(1);
const teacher = Float64Array.from({ length: INPUTS }, common);
const weights = Float64Array.from({ length: HIDDEN * INPUTS + HIDDEN }, () => common() / 8);
const data = randomFrom(2 + rank * 7919);
const OUTPUT = HIDDEN * INPUTS;

/** The gradient of the logistic loss on one batch, with the loss itself as the last element. */
function gradient() {
  const sums = new Float64Array(weights.length + 1);
  const input = new Float64Array(INPUTS);
  const hidden = new Float64Array(HIDDEN);
  for (let sample = 0; sample < BATCH; sample++) {
    let side = 0;
    for (let i = 0; i < INPUTS; i++) {
      input[i] = data();
      side += input[i] * teacher[i];
    }
    let logit = 0;
    for (let h = 0; h < HIDDEN; h++) {
      let sum = 0;
      for (let i = 0; i < INPUTS; i++) sum += weights[h * INPUTS + i] * input[i];
      hidden[h] = Math.tanh(sum);
      logit += weights[OUTPUT + h] * hidden[h];
    }
    const predicted = 1 / (1 + Math.exp(-logit));
    const error = (predicted - (side > 0 ? 1 : 0)) / BATCH;
    sums[weights.length] -= Math.log(side > 0 ? predicted : 1 - predicted) / BATCH;
    for (let h = 0; h < HIDDEN; h++) {
      sums[OUTPUT + h] += error * hidden[h];
      const back = error * weights[OUTPUT + h] * (1 - hidden[h] ** 2);
      for (let i = 0; i < INPUTS; i++) sums[h * INPUTS + i] += back * input[i];
    }
  }
  return sums;
}

async function findPeers() {
  const peers = [];
  if (rank === 0) {
    const server = createServer({ noDelay: true }, (socket) => peers.push(socket)).listen(MASTER_PORT);
    while (peers.length < world - 1) await once(server, 'connection');
    server.close();
  }
  while (rank > 0 && peers.length === 0) {
    const socket = connect({ host: MASTER_ADDR, port: MASTER_PORT, noDelay: true });
    await once(socket, 'connect').then(
      () => peers.push(socket),
      () => delay(20),
    );
  }
  return peers;
}

/** Cuts a socket's bytes into gradients. */
async function* messagesOf(socket) {
  const size = (weights.length + 1) * Float64Array.BYTES_PER_ELEMENT;
  let bytes = Buffer.alloc(0);
  for await (const chunk of socket) {
    for (bytes = Buffer.concat([bytes, chunk]); bytes.length >= size; bytes = bytes.subarray(size)) {
      yield new Float64Array(new Uint8Array(bytes.subarray(0, size)).buffer);
    }
  }
  throw new Error('a peer went away');
}

const peers = await findPeers();
const inboxes = peers.map(messagesOf);
const receive = async (inbox) => (await inbox.next()).value;

async function average(own) {
  if (rank > 0) {
    peers[0].write(new Uint8Array(own.buffer));
    return receive(inboxes[0]);
  }
  const others = await Promise.all(inboxes.map(receive));
  const mean = own.map((value, i) => others.reduce((sum, other) => sum + other[i], value) / world);
  for (const peer of peers) peer.write(new Uint8Array(mean.buffer));
  return mean;
}

let since = performance.now();
for (let step = 1; step <= steps; step++) {
  const mean = await average(gradient());
  for (let i = 0; i < weights.length; i++) weights[i] -= RATE * mean[i];
  if (step % REPORT_EVERY > 0) continue;
  const rate = (REPORT_EVERY * BATCH * world * 1000) / (performance.now() - since);
  console.log(`step ${step} loss ${mean.at(-1).toFixed(4)} samples/s ${rate.toFixed(0)}`);
  since = performance.now();
}
console.log(`rank ${rank} of ${world} ends with weight sum ${weights.reduce((sum, weight) => sum + weight)}`);
for (const peer of peers) peer.destroySoon();
