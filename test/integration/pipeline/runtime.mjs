// The part of Lambda's Node runtime that a handler can see: one event at a time, a context, and errors by name.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';

const [module, exported] = process.env._HANDLER.split('.');
const root = process.env.LAMBDA_TASK_ROOT;
const file = readdirSync(root).find((name) => ['js', 'mjs', 'cjs'].some((ending) => name === `${module}.${ending}`));
const loading = import(join(root, file));

process.on('message', async ({ event, deadline, ...context }) => {
  try {
    const handler = (await loading)[exported];
    const output = await handler(event, { ...context, getRemainingTimeInMillis: () => deadline - Date.now() });
    process.send({ output: output ?? null });
  } catch (error) {
    process.send({ error: { name: error.name, message: error.message } });
  }
});
