import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { EksBench } from '../../lib/index.ts';
import { stackFromContext } from '../../lib/infra/stack.ts';

/** Staging would copy the 37 MB kubectl layer for every synthesis. */
export const newApp = (context = {}) => new App({ context: { 'aws:cdk:disable-asset-staging': true, ...context } });

/** The stack of a clone, with these settings in its context. */
export function fromContext(context = {}) {
  const stack = stackFromContext(newApp(context));
  return { stack, template: Template.fromStack(stack) };
}

/** The construct in a user's own stack. */
export function inOwnStack(propsFor, context = {}) {
  const stack = new Stack(newApp(context), 'Theirs');
  const bench = new EksBench(stack, 'Bench', propsFor(stack));
  return { stack, bench, template: Template.fromStack(stack) };
}

const PSEUDO = { 'AWS::AccountId': '111122223333', 'AWS::Region': 'us-east-2', 'AWS::Partition': 'aws' };

/** A template's value as text, with each reference replaced by its logical id. */
export function flatten(value) {
  if (typeof value === 'string') return value;
  if (value.Ref) return PSEUDO[value.Ref] ?? value.Ref;
  if (value['Fn::GetAtt']) return value['Fn::GetAtt'].join('.');
  const [separator, parts] = value['Fn::Join'];
  return parts.map(flatten).join(separator);
}

export const resourcesOf = (template, type) =>
  Object.entries(template.findResources(type)).map(([id, resource]) => ({ id, ...resource, ...resource.Properties }));

export const functionNamed = (template, name) =>
  resourcesOf(template, 'AWS::Lambda::Function').find(({ Handler }) => Handler === `${name}.handler`);

export const deploymentIn = (template) =>
  JSON.parse(flatten(functionNamed(template, 'plan').Environment.Variables.EKSBENCH_DEPLOYMENT));

/** The statements of a function's role, with their actions and resources as lists of text. */
export function statementsOf(template, name) {
  const roleId = functionNamed(template, name).Role['Fn::GetAtt'][0];
  const inline = template.toJSON().Resources[roleId].Properties.Policies;
  const attached = resourcesOf(template, 'AWS::IAM::Policy').filter(({ Roles }) => Roles.some((r) => r.Ref === roleId));
  return [...inline, ...attached]
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
    .map((each) => ({ ...each, actions: [each.Action].flat(), resources: [each.Resource].flat().map(flatten) }));
}

/** Everything that CloudFormation creates before a resource, and so deletes after it. */
export function createdBefore(template, id, found = new Set()) {
  const { Resources } = template.toJSON();
  const { DependsOn = [], Properties = {} } = Resources[id];
  const references = [...JSON.stringify(Properties).matchAll(/"(?:Ref":|Fn::GetAtt":\[)"(\w+)"/g)].map((m) => m[1]);
  for (const other of [...DependsOn, ...references].filter((each) => each in Resources)) {
    if (!found.has(other)) createdBefore(template, other, found.add(other));
  }
  return found;
}
