import { App } from 'aws-cdk-lib';
import featureFlags from 'aws-cdk-lib/recommended-feature-flags.json' with { type: 'json' };
import { stackFromContext } from '../lib/infra/stack.ts';
import { InputError } from '../lib/runtime/errors.ts';

try {
  stackFromContext(new App({ context: featureFlags }));
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(error.message);
  process.exit(2);
}
