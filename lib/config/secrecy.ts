import { isMapping, type Path } from './values.ts';

/** Formats that are credentials beyond doubt: GitHub, GitLab, Hugging Face, AWS, NGC, Slack and PEM. */
const CREDENTIAL =
  /\b(?:gh[pousr]_[A-Za-z0-9]{30}|github_pat_\w{30}|glpat-[\w-]{20}|hf_[A-Za-z0-9]{30}|A[KS]IA[A-Z0-9]{16}\b|nvapi-[\w-]{30}|xox[abp]-\d{8})|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----/;
const URL_WITH_LOGIN = /:\/\/[^/\s]{1,300}@|[?&](?:token|sig|key|X-Amz-)/i;
const PRIVATE_KEY_NAME =
  /^(?:env|vars|values|command|args|login|registries|data|stringData)$|secret|token|passw|credential|key$/i;
const LONGEST_SHOWN = 80;

export const HOW_TO_KEEP_A_SECRET =
  'Put the value in Secrets Manager or an environment variable, and refer to it under `secrets`: ' +
  'NAME: { secretsManager: eksbench/name } or NAME: { env: NAME }';

export const isCredential = (text: string): boolean => CREDENTIAL.test(text);

export function mayBeSecret(text: string): boolean {
  const isRandom = (word: string): boolean => word.length >= 20 && /\d/.test(word) && /[a-z]/i.test(word);
  return isCredential(text) || URL_WITH_LOGIN.test(text) || text.split(/[^A-Za-z0-9+]/).some(isRandom);
}

/** A value for a message: itself, unless it or the place that it is in may hold a secret. */
export function show(value: unknown, path: Path = []): string {
  if (value === null || value === undefined) return 'an empty value';
  if (Array.isArray(value)) return value.length ? 'a list' : 'an empty list';
  if (isMapping(value)) return 'a mapping';
  const text = String(value);
  if (mayBeSecret(text) || path.some((key) => PRIVATE_KEY_NAME.test(String(key)))) return 'this value (not shown)';
  if (typeof value !== 'string') return text;
  return JSON.stringify(text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text);
}
