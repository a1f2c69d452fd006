import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** The prebuilt code of every Lambda. The package finds its own root, from the source and from its bundle alike. */
export function lambdaAssets(): string {
  return join(dirname(createRequire(import.meta.url).resolve('eksbench/package.json')), 'dist/lambdas');
}
