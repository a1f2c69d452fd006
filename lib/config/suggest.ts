import { distance } from 'fastest-levenshtein';

const LONGEST_LIST = 40;
const fold = (word: string): string =>
  word
    .slice(0, 64)
    .toLowerCase()
    .replace(/[-_\s]/g, '');

export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const typed = fold(word);
  let best: string | undefined;
  let bestDistance = Math.max(typed.length > 3 ? 2 : 1, Math.floor(typed.length / 3)) + 1;
  for (const candidate of candidates) {
    const known = fold(candidate);
    const isPart = Math.min(typed.length, known.length) > 3 && (known.includes(typed) || typed.includes(known));
    const apart = Math.min(distance(typed, known), isPart ? 2.5 : Infinity);
    if (apart < bestDistance) [best, bestDistance] = [candidate, apart];
  }
  return best;
}

/** The end of a message about an unknown word: the likely one, and all that are allowed. */
export function choices(word: string, candidates: readonly string[]): string {
  if (!candidates.length) return 'There are none.';
  const likely = nearest(word, candidates);
  const more = candidates.length > LONGEST_LIST ? ', …' : '';
  return `${likely ? `Did you mean "${likely}"? ` : ''}Allowed: ${candidates.slice(0, LONGEST_LIST).join(', ')}${more}.`;
}
