import { App } from 'aws-cdk-lib';
import { stackFromContext } from '../lib/infra/stack.ts';
import { InputError } from '../lib/runtime/errors.ts';

try {
  stackFromContext(new App());
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(error.message);
  process.exit(2);
}
