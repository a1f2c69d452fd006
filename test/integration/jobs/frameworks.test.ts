import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { asYaml } from '../../jobs/samples.ts';
import { describeShared } from '../../shared.ts';
import { kubectl, LAB, startOnCluster } from '../cluster.ts';
import { startOperators } from '../operators/controller.ts';
import { TOOLS, withDefinitions, withNamespace } from './tools.ts';

const MPI = join(TOOLS, 'mpi/bin');

/** What an MPI image holds beside its programs. */
const IMAGE_FILES = {
  passwd: 'root:x:0:0::/root:/bin/sh\nsshd:x:74:74::/var/empty:/bin/false\n',
  sshd: `#!/bin/sh\nmkdir -p /var/empty\nexec ${MPI}/sshd -f /dev/null -h /root/.ssh/id_rsa "$@"\n`,
  ssh: `#!/bin/sh\nexec ${MPI}/ssh -q -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null "$@"\n`,
};

function asImage(pod) {
  pod.volumes.push({ name: 'image', configMap: { name: 'image', defaultMode: 0o755 } });
  pod.containers[0].volumeMounts.push(
    { name: 'image', mountPath: '/usr/sbin' },
    { name: 'image', mountPath: '/etc/passwd', subPath: 'passwd' },
  );
}

// The lab's nodes share this machine's disk, so a volume can bring conda-forge's programs into busybox.
describe.runIf(LAB)('real frameworks', () =>
  describeShared('on two nodes', () => {
    withDefinitions();
    const namespace = withNamespace('jobs-frameworks');
    const settings = { namespace, storage: { tools: { claim: 'tools', mountPath: TOOLS } } };

    beforeAll(async () => {
      const volume = { accessModes: ['ReadOnlyMany'], storageClassName: '' };
      const objects = [
        {
          kind: 'PersistentVolume',
          metadata: { name: namespace },
          spec: { ...volume, capacity: { storage: '1Gi' }, hostPath: { path: TOOLS } },
        },
        {
          kind: 'PersistentVolumeClaim',
          metadata: { name: 'tools' },
          spec: { ...volume, volumeName: namespace, resources: { requests: { storage: '1Gi' } } },
        },
        { kind: 'ConfigMap', metadata: { name: 'image' }, data: IMAGE_FILES },
      ];
      kubectl(
        ['create', '-n', namespace, '-f', '-'],
        asYaml(objects.map((object) => ({ apiVersion: 'v1', ...object }))),
      );
      const stop = await startOperators({ asImage });
      return async () => {
        kubectl(['delete', 'pv', namespace, '--wait=false']);
        await stop();
      };
    });

    // A node has 8 GPUs to hand out, none of them real, so 5 for each replica takes two nodes.
    const apart = { gpus: 5, timeout: '150s' };

    it.each([
      ['job', { replicas: 2 }],
      ['pytorchjob', { replicas: 2 }],
      ['trainjob', { replicas: 2 }],
      ['volcano', { roles: { master: {}, worker: {} }, volcano: { plugins: { pytorch: [] } } }],
    ])('PyTorch trains under torchrun as a %s', { timeout: 200_000 }, async (kind, shape) => {
      const metrics = ['world', 'loss', 'samples/s'].map((word) => ({
        name: word.replace('/', '_per_'),
        pattern: `${word} (\\S+)`,
      }));
      const env = { PATH: `/bin:${TOOLS}/torch/bin`, OMP_NUM_THREADS: 1, USER: 'root' };
      const experiment = {
        name: 'train',
        kind,
        ...shape,
        ...apart,
        env,
        metrics,
        command: 'torchrun --nproc-per-node=1 train.py',
      };
      const files = { 'code/train.py': readFileSync(join(import.meta.dirname, 'train.py')) };
      const run = await startOnCluster({ ...settings, source: './code', experiments: [experiment] }, { files });
      const trial = run.trial('train');
      expect(trial.status, JSON.stringify(trial)).toBe('succeeded');
      expect(trial.metrics.world.value).toBe(2);
      expect(trial.metrics.loss.value).toBeLessThan(0.01);
      expect(trial.metrics.samples_per_s.value).toBeGreaterThan(0);
      expect(run.read('train', 'events')).toMatch(/to node1[\s\S]*to node2|to node2[\s\S]*to node1/);
    });

    it.each([
      ['mpijob', 'launcher-0', {}, ''],
      ['volcano', 'master-0', { volcano: { plugins: { mpi: [] } } }, '--host $MPI_HOST'],
    ])(
      'Open MPI’s ranks get env, secrets and the output folder through sshd, as a %s',
      { timeout: 200_000 },
      async (kind, lead, shape, hosts) => {
        const ODD = `a "b" 'c' $(d)`;
        const env = { PATH: `/usr/sbin:/bin:${MPI}`, ODD };
        const rank = 'echo "rank $OMPI_COMM_WORLD_RANK: $ODD, ${#TOKEN}, $PASSED"; hostname >$EKSBENCH_OUTPUT/host';
        const command = `mpirun -np 2 ${hosts} --map-by node --bind-to none -x PASSED=too sh -c '${rank}'`;
        const experiment = { name: 'mpi', kind, replicas: 2, ...shape, ...apart, env, secrets: ['TOKEN'], command };
        const config = { ...settings, secrets: { TOKEN: { env: 'TOKEN' } }, experiments: [experiment] };
        const run = await startOnCluster(config, { env: { TOKEN: 'twelve-chars' } });
        expect(run.trial('mpi').status, JSON.stringify(run.trial('mpi'))).toBe('succeeded');
        for (const index of [0, 1]) {
          expect(run.read('mpi', `logs/${lead}.log`)).toContain(`rank ${index}: ${ODD}, 12, too\n`);
          expect(run.read('mpi', `output/worker-${index}/host`)).toMatch(new RegExp(`-worker-${index}\n$`));
        }
      },
    );
  }),
);
