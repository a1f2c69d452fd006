import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type BuildOptions, build } from 'esbuild';
import { workflowFile } from '../lib/infra/workflow-file.ts';

const dist = resolve('dist');
const written = new Set<string>();

/** By rename, and only if it differs, so that a CLI that is running never sees half a file. */
function save(path: string, contents: Uint8Array | string): void {
  written.add(path);
  if (existsSync(path) && readFileSync(path).equals(Buffer.from(contents))) return;
  mkdirSync(dirname(path), { recursive: true });
  const draft = join(dist, `.${randomUUID()}`);
  writeFileSync(draft, contents, { mode: path.endsWith('eksbench.js') ? 0o755 : 0o644 });
  renameSync(draft, path);
}

async function bundle(options: BuildOptions): Promise<void> {
  const { outputFiles = [] } = await build({
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20.20',
    // The AWS SDK's ES modules can be shaken down to the commands in use.
    mainFields: ['module', 'main'],
    splitting: true,
    minifyWhitespace: true,
    minifySyntax: true,
    // Bundled CommonJS packages still call require for Node's own modules.
    banner: {
      js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
    },
    write: false,
    ...options,
  });
  for (const { path, contents } of outputFiles) save(path, contents);
}

await Promise.all([
  bundle({ entryPoints: ['bin/eksbench.ts'], outdir: 'dist/cli' }),
  bundle({ entryPoints: ['lambdas/*.ts'], outdir: 'dist/lambdas', outExtension: { '.js': '.mjs' } }),
  bundle({
    entryPoints: ['lib/index.ts'],
    outdir: 'dist',
    splitting: false,
    external: ['aws-cdk-lib', 'constructs', '@aws-cdk/*'],
  }),
]);
save(join(dist, 'workflow.json'), JSON.stringify(workflowFile(), null, 2));

for (const folder of ['cli', 'lambdas']) {
  for (const name of readdirSync(join(dist, folder))) {
    if (!written.has(join(dist, folder, name))) rmSync(join(dist, folder, name), { force: true });
  }
}
