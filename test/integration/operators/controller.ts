import { setTimeout as delay } from 'node:timers/promises';
import { systemClock } from '../../../lib/runtime/clock.ts';
import { connect } from '../../../lib/targets/kubernetes/client.ts';
import { Transport } from '../../../lib/targets/kubernetes/transport.ts';
import { jobSet, trainJob } from './jobset.ts';
import { mpiJob } from './mpi-operator.ts';
import { pyTorchJob, tfJob } from './training-operator.ts';
import { volcanoJob } from './volcano.ts';

const OPERATORS = [pyTorchJob, tfJob, mpiJob, jobSet, trainJob, volcanoJob];
const access = { type: 'kubeconfig' };

/**
 * Stands in for the operators, whose images the lab cannot pull: it makes real pods and Jobs as their source does.
 * It has no webhooks and no gang scheduler. `asImage` may add to a pod what a real image would hold.
 */
export async function startOperators({ asImage = (_pod) => {} } = {}) {
  const api = await connect(access);
  const http = new Transport(access, systemClock);
  const stopping = new AbortController();
  const errors = [];

  async function reconcile(operator, job) {
    const { name, namespace, uid } = job.metadata;
    const ownerReferences = [{ apiVersion: job.apiVersion, kind: job.kind, name, uid, controller: true }];
    const owned = async (apiVersion, kind) =>
      (await api.list({ apiVersion, kind, namespace })).filter(
        ({ metadata }) => metadata.ownerReferences?.[0].uid === uid,
      );
    const status = await operator.reconcile(job, {
      owned,
      get: (ref) => api.get({ ...ref, namespace }),
      remove: ({ apiVersion, kind, metadata }) => api.delete({ apiVersion, kind, namespace, name: metadata.name }),
      async ensure(apiVersion, kind, metadata, fields) {
        const found = await api.get({ apiVersion, kind, namespace, name: metadata.name });
        if (found) return found;
        const object = structuredClone({
          apiVersion,
          kind,
          metadata: { ...metadata, namespace, ownerReferences },
          ...fields,
        });
        if (kind === 'Pod' || kind === 'Job') asImage(kind === 'Pod' ? object.spec : object.spec.template.spec);
        return api.create(object);
      },
    });
    if (!status) return;
    const path = `/apis/${job.apiVersion}/namespaces/${namespace}/${job.kind.toLowerCase()}s/${name}/status`;
    await http.json({ method: 'PATCH', path, contentType: 'application/merge-patch+json', body: { status } });
  }

  const running = (async () => {
    while (!stopping.signal.aborted) {
      for (const operator of OPERATORS) {
        for (const job of await api.list(operator)) {
          if (job.metadata.deletionTimestamp) continue;
          // The job, or its namespace, may go at any moment.
          await reconcile(operator, job).catch((error) => [403, 404, 409].includes(error.status) || errors.push(error));
        }
      }
      await delay(250);
    }
  })();

  return async function stop() {
    stopping.abort();
    await running;
    if (errors.length > 0) throw errors[0];
  };
}
