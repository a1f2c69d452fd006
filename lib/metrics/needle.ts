/** Characters as logs hold them, the commonest first. Any other is rarer still. */
const BY_FREQUENCY = ' 0e1t2ra:nois.-3l4586c79dpmu_,/fgh[]b=|INCLOFvkyw()x';
/** V8 finds a text this short by scanning for its first character, at many bytes an instruction. */
const ANCHOR_LENGTH = 6;

const rarity = (character: string): number => BY_FREQUENCY.indexOf(character) + 1 || BY_FREQUENCY.length + 1;

export type Finder = (text: string, from: number) => number;

/** Like `indexOf`, but several times quicker: it looks for the needle's rarest character. Absent is `text.length`. */
export function finderOf(needle: string): Finder {
  let offset = 0;
  for (let at = 1; at < needle.length - 2; at++) {
    if (rarity(needle.charAt(at)) > rarity(needle.charAt(offset))) offset = at;
  }
  const anchor = needle.slice(offset, offset + ANCHOR_LENGTH);
  return (text, from) => {
    for (let at = text.indexOf(anchor, from + offset); at >= 0; at = text.indexOf(anchor, at + 1)) {
      if (anchor === needle || text.slice(at - offset, at - offset + needle.length) === needle) return at - offset;
    }
    return text.length;
  };
}
