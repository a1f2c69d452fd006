import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { Secret } from '../plan/plan.ts';
import { faultOf } from '../runtime/aws-errors.ts';
import { messageOf, PermanentError } from '../runtime/errors.ts';
import type { World } from '../runtime/world.ts';

/** By secret name, then by environment variable. */
export type SecretValues = Record<string, Record<string, string>>;
type ExistingSecret = Extract<Secret, { from: 'existing' }>;
export type ReadExisting = (secret: ExistingSecret) => Promise<Record<string, string> | undefined>;

const refusal = (secret: Secret, why: string, cause?: unknown): PermanentError =>
  new PermanentError(`secret ${secret.name}: ${why}`, { cause });

async function fromSecretsManager(world: World, secret: Secret, SecretId: string): Promise<string> {
  try {
    const { SecretString } = await world.aws(SecretsManagerClient).send(new GetSecretValueCommand({ SecretId }));
    if (SecretString !== undefined) return SecretString;
  } catch (error) {
    const lasting = ['missing', 'denied', 'invalid'].includes(faultOf(error));
    if (!lasting && (error as Error).name !== 'CredentialsProviderError') throw error;
    throw refusal(secret, `cannot read ${SecretId} from Secrets Manager: ${messageOf(error)}`, error);
  }
  throw refusal(secret, `${SecretId} is binary; store it as a string`);
}

function fieldsOf(secret: Secret, text: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(text));
  } catch {
    // The parser's own message would quote the value.
    throw refusal(secret, 'its value is not JSON, so it has no keys to pick from');
  }
}

async function read(
  world: World,
  secret: Secret,
  readExisting?: ReadExisting,
): Promise<string | Record<string, string>> {
  if (secret.from === 'secretsManager') return fromSecretsManager(world, secret, secret.id);
  const value = secret.from === 'env' ? world.env[secret.variable] : await readExisting?.(secret);
  if (value) return value;
  throw refusal(
    secret,
    secret.from === 'env'
      ? `the environment variable ${secret.variable} is not set, or is empty`
      : `the cluster has no Secret named ${secret.secret}`,
  );
}

async function resolve(world: World, secret: Secret, readExisting?: ReadExisting): Promise<Record<string, string>> {
  const whole = await read(world, secret, readExisting);
  const pick = (key: string | null): string => {
    if (key === null) return typeof whole === 'string' ? whole : JSON.stringify(whole);
    const fields = typeof whole === 'string' ? fieldsOf(secret, whole) : whole;
    if (!Object.hasOwn(fields, key)) throw refusal(secret, `it has no key ${key}`);
    return typeof fields[key] === 'string' ? fields[key] : JSON.stringify(fields[key]);
  };
  return Object.fromEntries(Object.entries(secret.variables).map(([variable, key]) => [variable, pick(key)]));
}

/** Throws a PermanentError that names the secret, never its value. */
export async function resolveSecrets(
  world: World,
  secrets: Secret[],
  readExisting?: ReadExisting,
): Promise<SecretValues> {
  return Object.fromEntries(
    await Promise.all(secrets.map(async (secret) => [secret.name, await resolve(world, secret, readExisting)])),
  );
}

export function allValues(secrets: SecretValues): string[] {
  return Object.values(secrets).flatMap((variables) => Object.values(variables));
}
