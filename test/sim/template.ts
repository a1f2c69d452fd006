import { DEPLOYMENT_VARIABLE } from '../../lib/runtime/deployment.ts';
import { clusterPrefix } from '../../lib/targets/eks/tags.ts';
import { deploymentIn } from '../infra/synth.ts';

/** Pairs each reference in the template's Deployment with what stands in its place in `given`. */
function unify(symbolic, given, names = new Map()) {
  if (typeof symbolic === 'string') return names.set(symbolic, given);
  for (const key of Object.keys(symbolic ?? {})) if (given?.[key]) unify(symbolic[key], given[key], names);
  return names;
}

/**
 * A synthesized template as CloudFormation would deploy it. `given` is a Deployment, or any part of one that has
 * `account` and `region`. It supplies physical names, and the others are made up.
 */
export function deployed(template, given) {
  const { account, region } = given;
  const symbolic = deploymentIn(template);
  const { id = symbolic.id } = given;
  const text = JSON.stringify(template.toJSON().Resources);
  const declared = JSON.parse(
    text.replaceAll(clusterPrefix(symbolic.id), clusterPrefix(id)).replaceAll(symbolic.id, id),
  );
  const names = unify(symbolic, given);
  names.set('AWS::AccountId', account).set('AWS::Region', region).set('AWS::Partition', 'aws');
  const arn = (service, resource) => `arn:aws:${service}:${region}:${account}:${resource}`;

  function reference(logicalId, attribute) {
    const known = names.get(attribute ? `${logicalId}.${attribute}` : logicalId);
    if (known) return known;
    const { Type, Properties: { FunctionName, StateMachineName, Name } = {} } = declared[logicalId] ?? {};
    const name = names.get(logicalId) ?? FunctionName ?? Name ?? `${logicalId.toLowerCase().slice(0, 50)}-${account}`;
    if (Type === 'AWS::StepFunctions::StateMachine') return arn('states', `stateMachine:${StateMachineName}`);
    if (Type === 'AWS::SNS::Topic') return arn('sns', name);
    if (attribute !== 'Arn') return name;
    if (Type === 'AWS::IAM::Role') return `arn:aws:iam::${account}:role/${name}`;
    if (Type === 'AWS::S3::Bucket') return `arn:aws:s3:::${name}`;
    const kind = { 'AWS::Lambda::Function': 'function:', 'AWS::DynamoDB::Table': 'table/' }[Type] ?? '';
    return arn(Type.split('::')[1].toLowerCase(), kind + name);
  }

  function resolve(value) {
    if (Array.isArray(value)) return value.map(resolve);
    if (typeof value !== 'object' || value === null) return value;
    if (value.Ref) return reference(value.Ref);
    if (value['Fn::GetAtt']) return reference(...value['Fn::GetAtt']);
    if (value['Fn::Join']) return resolve(value['Fn::Join'][1]).join(value['Fn::Join'][0]);
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, resolve(each)]));
  }

  /** The properties of each resource of a type, with its `ref` and `arn`. */
  const all = (type) =>
    Object.entries(declared)
      .filter(([, { Type }]) => Type === `AWS::${type}`)
      .map(([id, { Properties = {} }]) => ({ ...resolve(Properties), ref: reference(id), arn: reference(id, 'Arn') }));

  const ours = all('Lambda::Function').filter(({ Environment }) => Environment?.Variables[DEPLOYMENT_VARIABLE]);
  const functions = Object.fromEntries(ours.map((fn) => [fn.Handler.split('.')[0], fn]));
  const roles = all('IAM::Role');
  const attachable = [...all('IAM::Policy'), ...all('IAM::ManagedPolicy')];
  return {
    all,
    functions,
    deployment: JSON.parse(functions.plan.Environment.Variables[DEPLOYMENT_VARIABLE]),
    /** The documents that the template gives a role. AWS's managed policies are not among them. */
    policiesOf(roleArn) {
      const role = roles.find((each) => each.arn === roleArn);
      const attached = attachable.filter(({ Roles }) => Roles?.includes(role.ref));
      return [...(role.Policies ?? []), ...attached].map(({ PolicyDocument }) => PolicyDocument);
    },
  };
}
