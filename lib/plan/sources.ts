import { posix } from 'node:path';
import type { Planning } from './context.ts';
import type { Source } from './plan.ts';
import { checkSingleSecret } from './secrets.ts';

export function planSources(planning: Planning): Source[] {
  const { value, place } = planning.config;
  return value.source.map((source, index): Source => {
    const into = posix.normalize(('into' in source && source.into) || '.').replace(/^\.\/?$|\/$/, '');
    if ('s3' in source) return { type: 's3', url: source.s3, into };
    if ('folder' in source) return { type: 'folder', path: source.folder, into };
    const { git: url, ref, token } = source;
    const here = value.source.length > 1 ? place.at('source', index) : place.at('source');
    if (token !== undefined) checkSingleSecret(token, here.at('token'), planning);
    if (planning.target === 'eks' && !url.startsWith('http')) {
      here.at('git').report('target eks fetches over HTTPS only. Use the https:// URL, with `token` if it is private.');
    }
    return { type: 'git', url, ref, token, into };
  });
}
