import type { V1Secret } from '@kubernetes/client-node';
import { pullSecretName, runLabels, secretKey, secretName } from '../../jobs/names.ts';
import type { KubeObject } from '../../jobs/objects.ts';
import type { Case, Plan, Secret } from '../../plan/plan.ts';
import { PermanentError } from '../../runtime/errors.ts';
import { allValues, type ReadExisting, resolveSecrets, type SecretValues } from '../../secrets/resolve.ts';
import type { Run } from '../target.ts';
import type { Site } from './site.ts';

/** Why each secret that could not be copied from the cluster is missing, as pairs of name and reason. */
const MISSING_NOTE = 'missing-secrets';

const encode = (text: string): string => Buffer.from(text).toString('base64');

const jobSecrets = (plan: Plan): Secret[] =>
  plan.secrets.filter(({ name }) => plan.cases.some(({ secrets }) => secrets.includes(name)));

async function readSecret({ api }: Site, namespace: string, name: string): Promise<Record<string, string> | undefined> {
  const found = await api.get<V1Secret>({ apiVersion: 'v1', kind: 'Secret', namespace, name });
  const entries = Object.entries(found?.data ?? {});
  return found && Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));
}

function resolveOnSite(run: Run, site: Site, secrets: Secret[]): Promise<SecretValues> {
  const readExisting: ReadExisting = ({ secret, namespace }) =>
    readSecret(site, namespace ?? run.plan.namespace ?? 'default', secret);
  return resolveSecrets(run.world, secrets, readExisting);
}

/** A Secret that the cluster lacks fails only the trials that name it. */
async function resolveForJobs(run: Run, site: Site): Promise<{ values: SecretValues; missing: [string, string][] }> {
  const missing: [string, string][] = [];
  const each = jobSecrets(run.plan).map((secret) =>
    resolveOnSite(run, site, [secret]).catch((error: unknown) => {
      if (secret.from !== 'existing' || !(error instanceof PermanentError)) throw error;
      missing.push([secret.name, error.message]);
      return {};
    }),
  );
  return { values: Object.fromEntries((await Promise.all(each)).flatMap(Object.entries)), missing };
}

function secretOf(run: Run, { namespace }: Site, name: string, type: string, data: [string, string][]): KubeObject {
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name, namespace, labels: runLabels(run.id) },
    type,
    data: Object.fromEntries(data.map(([key, value]) => [key, encode(value)])),
  };
}

export async function applyJobSecrets(run: Run, site: Site): Promise<void> {
  if (jobSecrets(run.plan).length === 0) return;
  const { values, missing } = await resolveForJobs(run, site);
  const data = Object.entries(values).flatMap(([secret, variables]) =>
    Object.entries(variables).map(([variable, value]): [string, string] => [secretKey(secret, variable), value]),
  );
  await Promise.all([
    site.api.apply(secretOf(run, site, secretName(run.id), 'Opaque', data)),
    run.state.put(MISSING_NOTE, missing),
  ]);
}

export async function applyPullSecret(run: Run, site: Site): Promise<void> {
  const { registries, secrets } = run.plan;
  if (registries.length === 0) return;
  const auths = registries.map(async ({ server, username, password: name }) => {
    const named = secrets.filter((secret) => secret.name === name);
    const [password] = allValues(await resolveOnSite(run, site, named));
    return [server, { username, password, auth: encode(`${username}:${password}`) }];
  });
  const config = JSON.stringify({ auths: Object.fromEntries(await Promise.all(auths)) });
  const type = 'kubernetes.io/dockerconfigjson';
  await site.api.apply(secretOf(run, site, pullSecretName(run.id), type, [['.dockerconfigjson', config]]));
}

/** The reason that a case cannot have its secrets, if there is one. */
export async function missingSecret(run: Run, { secrets }: Case): Promise<string | undefined> {
  if (!run.plan.secrets.some(({ name, from }) => from === 'existing' && secrets.includes(name))) return undefined;
  const missing = (await run.state.get<[string, string][]>(MISSING_NOTE)) ?? [];
  const why = missing.find(([name]) => secrets.includes(name))?.[1];
  return why && `missing ${why}`;
}

/** Read from the cluster, since a secret may have been rotated at its source after the jobs were given it. */
export async function siteSecretValues(run: Run, site: Site): Promise<string[]> {
  if (jobSecrets(run.plan).length === 0) return [];
  const given = await readSecret(site, site.namespace, secretName(run.id));
  return given ? Object.values(given) : allValues((await resolveForJobs(run, site)).values);
}
