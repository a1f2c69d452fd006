import { createHash } from 'node:crypto';
import { runSimulation } from '@cloud-copilot/iam-simulate';
import { needsOf } from './iam-needs.ts';
import { deployed } from './template.ts';

const verdicts = new Map();

/** The simulator validates every statement each time, so it is given only those that may concern the action's service. */
function concerning(policies, action) {
  const service = action.slice(0, action.indexOf(':') + 1);
  const mayMatch = ({ Action = '*' }) =>
    [Action].flat().some((it) => it === '*' || it.toLowerCase().startsWith(service));
  const Statement = policies.flatMap((policy) => policy.Statement).filter(mayMatch);
  return Statement.length ? [{ name: 'role', policy: { Version: '2012-10-17', Statement } }] : [];
}

/** The answer of an IAM simulator that nobody here wrote. It drops the context keys that an action does not support. */
export async function allows(policies, principal, { action, resource, context = {} }, sessionPolicy = undefined) {
  const accountId = principal.split(':')[4];
  // An S3 key's digits tell trials and log chunks apart, which no policy does.
  const subject =
    action.startsWith('s3:') && !sessionPolicy ? resource.replace(/(runs|active|slots)\/[^/]+|\d+/g, '$1') : resource;
  const identityPolicies = concerning(policies, action);
  const key = createHash('sha1')
    .update(JSON.stringify([identityPolicies, action, subject, context, sessionPolicy]))
    .digest('hex');
  if (!verdicts.has(key)) {
    const request = { principal, action, resource: { resource, accountId }, contextVariables: context };
    const simulation = {
      request,
      identityPolicies,
      sessionPolicy,
      serviceControlPolicies: [],
      resourceControlPolicies: [],
    };
    const result = await runSimulation(simulation, {});
    if (result.resultType === 'error') throw new Error(`${action} on ${resource}: ${JSON.stringify(result.errors)}`);
    verdicts.set(key, result.overallResult === 'Allowed');
  }
  return verdicts.get(key);
}

/**
 * Notes what IAM would be asked for every call that a stack's functions make from now on, with the tags that each
 * resource has at that moment. `denied()` then judges them by the policies of the synthesized `template`.
 */
export function auditPermissions({ cloud, compute }, { deployment }, template) {
  const resources = deployed(template, deployment);
  const asked = new Map();
  const dispatch = cloud.dispatch.bind(cloud);
  cloud.dispatch = (caller, service, operation, input, attempt) => {
    const needs = resources.functions[caller.name] ? needsOf(compute.state, service, operation, input) : [];
    for (const need of needs) asked.set(JSON.stringify([caller.name, need]), { name: caller.name, operation, need });
    return dispatch(caller, service, operation, input, attempt);
  };

  function permits(name, need) {
    const { Role } = resources.functions[name];
    // Policies ask only whether a call comes from a function's code, so one function stands for all.
    const { arn } = resources.functions.plan;
    const context = { 'lambda:SourceFunctionArn': arn, 'aws:RequestedRegion': deployment.region, ...need.context };
    return allows(resources.policiesOf(Role), Role, { ...need, context });
  }

  return {
    resources,
    permits,
    asked: () => [...asked.values()],
    async denied() {
      const denied = [];
      for (const { name, operation, need } of asked.values()) {
        if (!(await permits(name, need))) denied.push(`${name}: ${need.action} on ${need.resource}, for ${operation}`);
      }
      return denied;
    },
  };
}
