import { sha256Of } from '../runtime/hash.ts';

const HASH_LENGTH = 6;

/**
 * Distinct DNS labels for the given texts. A plain text is its own id; one that loses anything on the way, or that
 * collides, ends in a hash of its `identity`.
 */
export function uniqueIds(items: { text: string; identity: string }[], longest: number): string[] {
  const plain = items.map(({ text }) => text.toLowerCase().replace(/[._]/g, '-'));
  const uses = new Map<string, number>();
  for (const id of plain) uses.set(id, (uses.get(id) ?? 0) + 1);
  const isSound = (id: string): boolean =>
    uses.get(id) === 1 && id.length <= longest && /^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$/.test(id);
  const taken = new Set(plain.filter(isSound));
  return plain.map((id, index) => {
    if (isSound(id)) return id;
    const words = id
      .slice(0, 4 * longest)
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .match(/[a-z0-9]+/g) ?? ['x'];
    const stem = words
      .join('-')
      .slice(0, longest - HASH_LENGTH - 1)
      .replace(/-$/, '');
    for (let attempt = 0; ; attempt++) {
      const hash = sha256Of(`${attempt} ${items[index]?.identity}`);
      const hashed = `${stem}-${hash.slice(0, HASH_LENGTH)}`;
      if (taken.has(hashed)) continue;
      taken.add(hashed);
      return hashed;
    }
  });
}
