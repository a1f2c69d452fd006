import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { TOOLS } from '../jobs/tools.ts';
import { addMount } from './parts.ts';

function makeKeys() {
  const folder = mkdtempSync(join(tmpdir(), 'eksbench-ssh-'));
  execFileSync(join(TOOLS, 'mpi/bin/ssh-keygen'), ['-q', '-t', 'ecdsa', '-N', '', '-f', join(folder, 'key')]);
  const [id_rsa, authorized_keys] = ['key', 'key.pub'].map((file) => readFileSync(join(folder, file), 'utf8'));
  rmSync(folder, { recursive: true });
  return { id_rsa, authorized_keys };
}

/** One key pair for a job's pods, which the MPI operator and Volcano's ssh plugin both mount at /root/.ssh. */
export async function sshKeys(job, cluster) {
  const secretName = `${job.metadata.name}-ssh`;
  const exists = await cluster.get({ apiVersion: 'v1', kind: 'Secret', name: secretName });
  if (!exists) await cluster.ensure('v1', 'Secret', { name: secretName }, { stringData: makeKeys() });
  return (pod, containers) =>
    addMount(pod, containers, { name: 'ssh-auth', secret: { secretName, defaultMode: 0o600 } }, '/root/.ssh');
}
