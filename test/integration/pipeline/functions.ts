import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { lambdaAssets } from '../../../lib/infra/assets.ts';
import { folderWith } from '../../cli/cli.ts';
import { FunctionError } from '../../sim/services/lambda.ts';

/** What Lambda sets unless the template does. */
const DEFAULT_PATH = '/var/lang/bin:/usr/local/bin:/usr/bin/:/bin:/opt/bin';

/** A folder that stands for `/`: the code far from any node_modules, Node, and the layer's two programs. */
function fileSystem() {
  const root = folderWith();
  cpSync(lambdaAssets(), join(root, 'var/task'), { recursive: true });
  const layer = (program) => join(process.env.EKSBENCH_TOOLS, 'layer/bin', program);
  const programs = {
    'var/lang/bin/node': process.execPath,
    'opt/kubectl/kubectl': layer('kubectl'),
    'opt/helm/helm': layer('helm'),
  };
  for (const [path, target] of Object.entries(programs)) {
    mkdirSync(join(root, path, '..'), { recursive: true });
    symlinkSync(target, join(root, path));
  }
  mkdirSync(join(root, 'tmp'));
  return root;
}

/**
 * Runs a template's functions from the bundled assets, each invocation in a process that is kept warm for the next.
 * `extraEnv(fn)` gives credentials and endpoints. Nothing else of this process's environment reaches them.
 */
export function bundledFunctions(functions, region, extraEnv) {
  const root = fileSystem();
  const started = [];
  const warm = new Map(functions.map(({ arn }) => [arn, []]));
  const service = { output: '', invocations: [], invoke };
  onTestFinished(() => {
    for (const child of started) child.kill('SIGKILL');
  });

  function start(fn) {
    const { PATH = DEFAULT_PATH, HOME, ...variables } = fn.Environment.Variables;
    const folders = PATH.split(':').filter((folder) => fn.Layers || !folder.startsWith('/opt'));
    const env = {
      ...variables,
      ...extraEnv(fn),
      ...(HOME && { HOME: join(root, HOME) }),
      PATH: folders.map((folder) => join(root, folder)).join(':'),
      TMPDIR: join(root, 'tmp'),
      _HANDLER: fn.Handler,
      LAMBDA_TASK_ROOT: join(root, 'var/task'),
      AWS_REGION: region,
      AWS_LAMBDA_FUNCTION_NAME: fn.ref,
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: `${fn.MemorySize}`,
    };
    const options = { env, cwd: env.LAMBDA_TASK_ROOT, execArgv: [], silent: true };
    const child = fork(join(import.meta.dirname, 'runtime.mjs'), options);
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (bytes) => (service.output += bytes));
    started.push(child);
    return child;
  }

  async function invoke(arn, event) {
    const fn = functions.find((each) => each.arn === arn);
    const child = warm.get(arn).pop() ?? start(fn);
    const deadline = Date.now() + fn.Timeout * 1000;
    const { output, error } = await new Promise((resolve) => {
      const exited = (code) => resolve({ error: { name: 'Runtime.ExitError', message: `exit status ${code}` } });
      child.once('exit', exited).once('message', (answer) => {
        child.off('exit', exited);
        warm.get(arn).push(child);
        resolve(answer);
      });
      child.send({ event, deadline, functionName: fn.ref, invokedFunctionArn: arn, awsRequestId: randomUUID() });
    });
    service.invocations.push({ name: fn.Handler.split('.')[0], event, output, error });
    if (error) throw new FunctionError(error.name, error.message);
    return output;
  }

  return service;
}
