import { NormalizedSchema } from '@smithy/core/schema';
import { element, fromForm, fromJson, fromText, toJson, toXml, xmlText } from './http-encoding.ts';

/** The SDK exports each operation's schema, and each modelled error's, under its name and a dollar sign. */
function operationOf(sdk, name) {
  const [, , , traits, input, output] = sdk[`${name}$`];
  return { name, traits, input: NormalizedSchema.of(input), output: NormalizedSchema.of(output) };
}

const jsonError = (sdk, error) => {
  const modelled = sdk[`${error.name}$`];
  const fields = modelled ? JSON.parse(toJson(NormalizedSchema.of(modelled), { ...error })) : {};
  return JSON.stringify({ ...fields, __type: error.name, message: error.message, Message: error.message });
};

const json = {
  type: 'application/x-amz-json-1.1',
  read(sdk, { headers, body }) {
    const operation = operationOf(sdk, headers['x-amz-target'].split('.').at(-1));
    return { operation, input: fromJson(operation.input, body) };
  },
  write: (operation, output) => toJson(operation.output, output),
  writeError: jsonError,
};

function route(sdk, method, path) {
  for (const key of Object.keys(sdk).filter((name) => name.endsWith('$'))) {
    const [verb, pattern] = sdk[key][3]?.http ?? [];
    const match = verb === method && new RegExp(`^${pattern.replace(/\{(\w+)\+?\}/g, '(?<$1>[^/]+)')}/?$`).exec(path);
    if (match) return { operation: operationOf(sdk, key.slice(0, -1)), labels: match.groups ?? {} };
  }
  throw new Error(`No operation is at ${method} ${path}`);
}

const rest = {
  ...json,
  type: 'application/json',
  read(sdk, { method, url, body }) {
    const { operation, labels } = route(sdk, method, url.pathname);
    const input = fromJson(operation.input, body);
    for (const [name, member] of operation.input.structIterator()) {
      const values = url.searchParams.getAll(member.getMergedTraits().httpQuery);
      if (name in labels) input[name] = decodeURIComponent(labels[name]);
      else if (values.length) input[name] = member.isListSchema() ? values : fromText(member, values[0]);
    }
    return { operation, input };
  },
};

const queryProtocol = (ec2) => ({
  type: 'text/xml',
  read(sdk, { body }) {
    const form = new URLSearchParams(body);
    const operation = operationOf(sdk, form.get('Action'));
    return { operation, input: fromForm(operation.input, form, ec2) };
  },
  write({ name, output: schema }, output) {
    const content = toXml(schema, output);
    return element(`${name}Response`, ec2 ? content : element(`${name}Result`, content));
  },
  writeError(sdk, error) {
    const code = sdk[`${error.name}$`]?.[3].awsQueryError?.[0] ?? error.name;
    const details = element('Error', element('Code', code) + element('Message', xmlText(error.message)));
    return ec2 ? element('Response', element('Errors', details)) : element('ErrorResponse', details);
  },
});
const query = queryProtocol(false);

/** By the name that a request is signed for: the SDK's service id, its package, and its protocol. */
export const SERVICES = {
  autoscaling: ['Auto Scaling', 'auto-scaling', query],
  ec2: ['EC2', 'ec2', queryProtocol(true)],
  ecr: ['ECR', 'ecr', json],
  eks: ['EKS', 'eks', rest],
  elasticfilesystem: ['EFS', 'efs', rest],
  'elasticloadbalancing 2012-06-01': ['Elastic Load Balancing', 'elastic-load-balancing', query],
  'elasticloadbalancing 2015-12-01': ['Elastic Load Balancing v2', 'elastic-load-balancing-v2', query],
  events: ['EventBridge', 'eventbridge', json],
  fsx: ['FSx', 'fsx', json],
  lambda: ['Lambda', 'lambda', rest],
  logs: ['CloudWatch Logs', 'cloudwatch-logs', json],
  pricing: ['Pricing', 'pricing', json],
  scheduler: ['Scheduler', 'scheduler', rest],
  servicequotas: ['Service Quotas', 'service-quotas', json],
  states: ['SFN', 'sfn', json],
  sts: ['STS', 'sts', query],
};
