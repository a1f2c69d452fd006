import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { node, ROOT, row, timeInTurn } from './timing.ts';

const BUNDLES = join(ROOT, 'dist/lambdas');

/** The text of every file that loading `name` loads. */
function loadedBy(name, files = new Map()) {
  if (files.has(name)) return files;
  files.set(name, readFileSync(join(BUNDLES, name), 'utf8'));
  for (const [, next] of files.get(name).matchAll(/(?:from|import)"\.\/([\w.-]+\.mjs)"/g)) loadedBy(next, files);
  return files;
}

export function measure() {
  return readdirSync(join(ROOT, 'lambdas')).map((source) => {
    const name = source.replace(/ts$/, 'mjs');
    const text = [...loadedBy(name).values()].join('');
    const clients = new Set([...text.matchAll(/serviceId:config\w*\?\.serviceId\?\?"([^"]+)"/g)].map(([, id]) => id));
    const [load, bare] = timeInTurn([() => node([join(BUNDLES, name)]), () => node(['-e', '0'])], 5);
    return {
      ...row(`${name}, ${(text.length / 1e6).toFixed(1)} MB`, load, 'node -e 0', bare),
      clients: [...clients].sort().join(', '),
    };
  });
}
