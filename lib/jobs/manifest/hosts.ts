import type { KubeObject } from '../objects.ts';

/** What, just before a bare name, shows that it is a host: `//`, `--host `, `MASTER_ADDR=`, `nslookup `… */
const HOST_COMES_NEXT =
  /((?<!\b(s3a?|gs|file|hf):)\/\/|@|(host(name)?s?|addr(ess)?|server|endpoint|url|uri)["']?\s*[=:\s]\s*["']?|(^|\s)(-h|nslookup|getent hosts|ssh)\s+|(^|\s)(nc|ping|curl|wget)(\s+-\S+)*\s+)$/i;
const PORT_COMES_NEXT = /^:[\d$]/;
const DOMAIN_COMES_NEXT = /^\.\$[\w(){}]+\.svc\b/;
/** Enough of what surrounds a name to judge it, without rereading a long script for each name in it. */
const REACH = 60;

const quote = (text: string): string => text.replace(/[^\w]/g, '\\$&');
/** A pod's index as scripts write it: a number, a variable or a format field. */
const INDEX = String.raw`(?:\d+|\$\{\w+\}|\$\(\w+\)|\$\w+|\{\w*\}|%[ds])`;

/** What an operator appends to a job's name to name a pod, as a pattern. */
function podSuffix(main: KubeObject): string {
  const spec = main.spec as Record<string, unknown>;
  const roles = Object.entries(spec).flatMap(([field, value]) => {
    if (/ReplicaSpecs$/.test(field)) return Object.keys(value as object).map((type) => type.toLowerCase());
    return field === 'tasks' || field === 'replicatedJobs'
      ? (value as { name: string }[]).map(({ name }) => `${name}`)
      : [];
  });
  if (main.kind === 'TrainJob') roles.push('node');
  if (roles.length === 0) return `-${INDEX}`;
  return `-(?:(?:${roles.map(quote).join('|')})(?:-${INDEX}){1,2}|launcher)`;
}

/**
 * Gives a function that rewrites the host names of a file's Services and pods in commands, variables and config
 * files. A job is often named like its script or its data, so a name changes only where it is plainly a host.
 * `made` are the Services that an operator adds.
 */
export function hostRenamer(
  { objects, main, made }: { objects: KubeObject[]; main?: KubeObject; made: string[] },
  renamed: (old: string) => string,
  namespace: string,
): (text: string, hint: string | undefined) => string {
  const named = (kind: string): string[] =>
    objects.filter((object) => object.kind === kind).map(({ metadata }) => metadata.name);
  const services = named('Service');
  const owners = named('StatefulSet').map((name) => ({ name, suffix: `-${INDEX}` }));
  if (main) owners.push({ name: main.metadata.name, suffix: podSuffix(main) });
  const subdomains = [...services, ...made];
  if (owners.length + services.length === 0) return (text) => text;

  const anyOf = (patterns: string[]): string => (patterns.length > 0 ? patterns.join('|') : '(?!)');
  const namespaces = ['default', namespace, ...objects.flatMap(({ metadata }) => metadata.namespace ?? [])];
  const pod = anyOf(owners.map(({ name, suffix }) => `${quote(name)}(?=${suffix})`));
  const suffix = anyOf(owners.map((owner) => owner.suffix));
  const domain = `\\.(?:${anyOf(namespaces.map(quote))})(?![\\w-])`;
  // After a name may come `.svc…`, or a namespace that a variable fills in, but no file extension.
  const host = new RegExp(
    `(?<![\\w.$-])(?:(${pod})(${suffix})(?:\\.(${anyOf(subdomains.map(quote))}))?|(${anyOf(services.map(quote))}))` +
      `(${domain})?(?![\\w-]|\\.(?!svc\\b)\\w)`,
    'g',
  );

  return (text, hint) => {
    if (hint === undefined) return text;
    return text.replace(host, (found, owner, index, subdomain, service, inNamespace, at: number) => {
      const before = `${hint}${text.slice(Math.max(0, at - REACH), at)}`;
      const after = text.slice(at + found.length, at + found.length + REACH);
      const announced = HOST_COMES_NEXT.test(before);
      if (before.endsWith('/') && !announced) return found;
      const evident = subdomain || inNamespace || /^-[a-z]/.test(index ?? '') || DOMAIN_COMES_NEXT.test(after);
      if (!evident && !announced && !PORT_COMES_NEXT.test(after)) return found;
      const start = owner ? `${renamed(owner)}${index}${subdomain ? `.${renamed(subdomain)}` : ''}` : renamed(service);
      return inNamespace ? `${start}.${namespace}` : start;
    });
  };
}
