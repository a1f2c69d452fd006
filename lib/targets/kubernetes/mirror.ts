import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { KINDS } from '../../jobs/kinds.ts';
import { jobName, POOL_LABEL, trialSelector } from '../../jobs/names.ts';
import type { KubeObject } from '../../jobs/objects.ts';
import type { Run, TrialPlan } from '../target.ts';
import { refused, type Selection, type WatchEvent } from './api.ts';
import { isFinished, type Scene } from './ledger.ts';
import { meet, observeNode, observePod, observeRemoval } from './observe.ts';
import { absorb, POD } from './pods.ts';
import type { Site } from './site.ts';

/** Keeps a scene, and the ledger in it, in step with the cluster's pods, job and nodes. */
export class Mirror {
  private readonly scene: Scene;
  private readonly nodes = new Map<string, V1Node>();
  private readonly listed = new Set<string>();

  constructor(
    run: Run,
    site: Site,
    trial: TrialPlan,
    scene: Scene,
    halt: AbortSignal,
    changed: (error?: unknown) => void,
  ) {
    this.scene = scene;
    const { api, namespace } = site;
    const { clock } = run.world;
    const { ledger, live } = scene;
    const kind = KINDS[trial.case.job.kind];
    const follow = async <Found>(selection: Selection, take: (event: WatchEvent<Found>) => void): Promise<void> => {
      for await (const event of api.watch<Found>(selection, halt)) {
        if (halt.aborted) return;
        take(event);
        this.listed.add(selection.kind);
        changed();
      }
    };

    const byUid = new Map(ledger.pods.map((seen) => [seen.uid, seen]));
    follow<V1Pod>({ ...POD, namespace, labelSelector: trialSelector(run.id, trial) }, (event) => {
      absorb(live, event);
      const pods = event.type === 'listed' ? event.objects.toSorted(byAge) : [event.object];
      for (const pod of pods) {
        const seen = byUid.get(pod.metadata?.uid ?? '') ?? meet(pod, kind, clock.now());
        if (!byUid.has(seen.uid)) ledger.pods.push(seen);
        byUid.set(seen.uid, seen);
        const wasFinished = isFinished(seen);
        observePod(seen, pod, clock.now());
        // For tasks that print nothing, ending is the sign of life.
        if (isFinished(seen) && !wasFinished) ledger.activeAt = clock.now();
      }
      if (event.type === 'changed') return;
      for (const seen of ledger.pods)
        if (live.get(seen.name)?.metadata?.uid !== seen.uid) observeRemoval(seen, clock.now());
    }).catch(changed);

    const fieldSelector = `metadata.name=${jobName(run.id, trial)}`;
    // What was listed before a held job was submitted says nothing of it.
    const submitted = ledger.submittedAt !== undefined;
    follow<KubeObject>({ apiVersion: kind.apiVersion, kind: kind.kind, namespace, fieldSelector }, (event) => {
      const [object] = event.type === 'listed' ? event.objects : event.type === 'changed' ? [event.object] : [];
      if (object) scene.job = kind.status(object);
      else if (submitted || scene.job) scene.job = 'deleted';
    }).catch(changed);

    const labelSelector = run.plan.target === 'eks' ? `${POOL_LABEL}=${trial.pool.id}` : undefined;
    follow<V1Node>({ apiVersion: 'v1', kind: 'Node', labelSelector }, (event) => absorb(this.nodes, event)).catch(
      (error: unknown) => {
        // Without the nodes, one that is lost shows later, when its pods are evicted.
        this.listed.add('Node');
        changed(refused(error, 403) ? undefined : error);
      },
    );
  }

  /** False until the pods and the nodes are known. */
  update(): boolean {
    const { ledger, now } = this.scene;
    if (!this.listed.has(POD.kind) || !this.listed.has('Node')) return false;
    for (const seen of ledger.pods) if (seen.node) observeNode(ledger, seen, this.nodes.get(seen.node), now);
    return true;
  }
}

const byAge = (a: V1Pod, b: V1Pod): number =>
  String(a.metadata?.creationTimestamp).localeCompare(String(b.metadata?.creationTimestamp));
