import type { Place } from '../config/problems.ts';
import type { SecretConfig } from '../config/schema.ts';
import { HOW_TO_KEEP_A_SECRET, show } from '../config/secrecy.ts';
import { choices } from '../config/suggest.ts';
import { SECRET_PREFIX } from '../runtime/deployment.ts';
import type { Planning, Variant } from './context.ts';
import type { Secret } from './plan.ts';

/** Whether `name` is declared. What stands here in error is often the secret itself, so only a plain name is shown. */
export function checkSecretName(name: string, place: Place, { config }: Planning): boolean {
  if (Object.hasOwn(config.value.secrets, name)) return true;
  if (config.broken.has('secrets')) return false;
  const shown = /^[A-Z]+(_[A-Z]+)+$/.test(name) ? show(name) : 'this value (not shown)';
  place.report(
    `${shown} is not the name of an entry under \`secrets\`. ${choices(name, Object.keys(config.value.secrets))} ${HOW_TO_KEEP_A_SECRET}.`,
  );
  return false;
}

/** For a git token or a registry's password: one value that eksbench itself must be able to read. */
export function checkSingleSecret(name: string, place: Place, planning: Planning): void {
  if (!checkSecretName(name, place, planning)) return;
  if ((planning.config.value.secrets[name]?.keys?.length ?? 1) > 1)
    place.report('names a secret with several `keys`. It must be one value.');
}

export function checkCaseSecrets({ value, place }: Variant, planning: Planning): string[] {
  const names = [
    ...new Set(value.secrets.filter((name, index) => checkSecretName(name, place.at('secrets', index), planning))),
  ];
  const envs = [value, ...Object.values(value.roles ?? {})].flatMap((each) => Object.keys(each?.env ?? {}));
  const taken = new Set(envs);
  for (const variable of names.flatMap((name) => planning.config.value.secrets[name]?.keys ?? [name])) {
    if (taken.has(variable))
      place
        .at('secrets')
        .report(`the variable ${variable} is set twice, by a secret and by \`env\` or another secret.`);
    taken.add(variable);
  }
  return names;
}

function planSecret(name: string, config: SecretConfig, { target, notes }: Planning, place: Place): Secret | undefined {
  const { secretsManager, env, existing, keys } = config;
  const variables = (key: string | null): Secret['variables'] =>
    keys ? Object.fromEntries(keys.map((each) => [each, each])) : { [name]: key };
  if (existing && target === 'kubernetes') {
    const { name: secret, namespace, key = config.key ?? name } = existing;
    return { name, variables: variables(key), from: 'existing', secret, namespace };
  }
  // With both, `key` belongs to the JSON in Secrets Manager, and the variable holds the value itself.
  if (env && target !== 'eks')
    return { name, variables: variables(secretsManager ? null : (config.key ?? null)), from: 'env', variable: env };
  // A run on eks has no CLI whose variables it could read. The preflight refuses it if this stand-in does not exist.
  const id = secretsManager ?? (env && SECRET_PREFIX + env);
  if (id && !secretsManager)
    notes.add(`Target eks has no environment to read ${name} from. It reads ${id} from Secrets Manager instead.`);
  if (!id) {
    const ways = {
      eks: '`secretsManager`',
      kubernetes: '`env`, `existing` or `secretsManager`',
      local: '`env` or `secretsManager`',
    };
    return place.report(
      `cannot be read on target ${target}. Add ${ways[target]}; each target takes the one that it can read.`,
    );
  }
  if (target === 'eks' && !id.replace(/^arn:.*?:secret:/, '').startsWith(SECRET_PREFIX)) {
    place
      .at('secretsManager')
      .report(`the deployed stack may read only secrets whose names start with ${SECRET_PREFIX}.`);
  }
  return { name, variables: variables(config.key ?? null), from: 'secretsManager', id };
}

/** The secrets that the run uses. The others are never read. */
export function planSecrets(used: Set<string | undefined>, planning: Planning): Secret[] {
  const { config } = planning;
  return Object.entries(config.value.secrets).flatMap(([name, secret]) => {
    const place = config.place.at('secrets', name);
    if (secret.keys && (secret.key ?? secret.existing?.key)) place.report('has both `key` and `keys`. Keep one.');
    if (!secret.keys && name.includes('-'))
      place.report('becomes an environment variable, so its name cannot hold a hyphen.');
    return (used.has(name) && planSecret(name, secret, planning, place)) || [];
  });
}
