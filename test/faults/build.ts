// Bundles the fault suite, which then runs without a TypeScript loader.
import { build } from 'esbuild';

/** Drawing the report makes no call, and would take a fifth of the suite's time. */
const blankReport = {
  name: 'blank report',
  setup: (bundler) =>
    bundler.onLoad({ filter: /lib\/report\/html\.ts$/ }, () => ({ contents: "export const renderReport = () => '';" })),
};

await build({
  entryPoints: [process.argv[2] ?? 'test/faults/run.ts'],
  outfile: process.argv[3] ?? 'node_modules/.cache/faults.mjs',
  ...{ bundle: true, packages: 'external', platform: 'node', format: 'esm', logLevel: 'error' },
  plugins: [blankReport],
});
