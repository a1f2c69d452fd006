import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { TOOLS } from '../jobs/tools.ts';
import { addMount } from './parts.ts';

let keys;

function makeKeys() {
  const folder = mkdtempSync(join(tmpdir(), 'eksbench-ssh-'));
  execFileSync(join(TOOLS, 'mpi/bin/ssh-keygen'), ['-q', '-t', 'ecdsa', '-N', '', '-f', join(folder, 'key')]);
  const [id_rsa, authorized_keys] = ['key', 'key.pub'].map((file) => readFileSync(join(folder, file), 'utf8'));
  rmSync(folder, { recursive: true });
  return { id_rsa, authorized_keys };
}

/** One key pair for a job's pods, which the MPI operator and Volcano's ssh plugin both mount at /root/.ssh. */
export async function sshKeys(job, cluster) {
  keys ??= makeKeys();
  const secretName = `${job.metadata.name}-ssh`;
  await cluster.ensure('v1', 'Secret', { name: secretName }, { stringData: keys });
  return (pod, containers) =>
    addMount(pod, containers, { name: 'ssh-auth', secret: { secretName, defaultMode: 0o600 } }, '/root/.ssh');
}
