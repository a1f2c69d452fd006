import type { Plan } from '../plan/plan.ts';

/** On target local, commands run in a lone source folder itself, by default the config's. Other sources are bundled. */
export function folderInPlace({ target, sources }: Plan): string | undefined {
  const [only = { type: 'folder', path: '.', into: '' }, ...others] = sources;
  return target === 'local' && others.length === 0 && only.type === 'folder' && only.into === ''
    ? only.path
    : undefined;
}
