import { type AST, RegExpParser, visitRegExpAST } from '@eslint-community/regexpp';
import { InputError, messageOf } from '../runtime/errors.ts';

/** A user's pattern, ready to run on one line at a time. */
export interface Pattern {
  regex: RegExp;
  /** The number of the group that holds the value. */
  group: number;
  /** Every match holds one of these. In lower case if the pattern ignores case. */
  needles: string[];
  /** Whether the pattern itself spells out the character before and after the value. */
  delimited: { before: boolean; after: boolean };
  /** On lines up to this long, even its worst case is quick. */
  safeLength: number;
}

const SAFE_STEPS = 2e7;
const MAX_NEEDLE = 48;
const POSIX: Record<string, string> = {
  digit: '0-9',
  space: '\\s',
  blank: ' \\t',
  alpha: 'A-Za-z',
  alnum: 'A-Za-z0-9',
  upper: 'A-Z',
  lower: 'a-z',
};

/** What is wrong with a pattern, if anything. */
export function checkPattern(source: string): string | undefined {
  try {
    compilePattern(source);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export function compilePattern(written: string): Pattern {
  const [prefix = '', modifiers = ''] = /^\(\?([ims]+)\)/.exec(written) ?? [];
  const source = toJavaScript(written.slice(prefix.length));
  const regex = new RegExp(source, modifiers.includes('i') ? 'gi' : 'g');
  const tree = new RegExpParser().parsePattern(source);
  const groups: AST.CapturingGroup[] = [];
  visitRegExpAST(tree, { onCapturingGroupEnter: (group) => groups.push(group) });
  const value = valueGroup(groups);
  const needles = tree.alternatives.map(needleOf);
  const siblings = value.parent.type === 'Alternative' ? value.parent.elements : [];
  const position = siblings.indexOf(value);
  return {
    regex,
    group: groups.indexOf(value) + 1,
    needles: regex.ignoreCase ? needles.map((needle) => needle.toLowerCase()) : needles,
    delimited: {
      before: siblings[position - 1]?.type === 'Character',
      after: siblings[position + 1]?.type === 'Character',
    },
    safeLength: safeLength(tree),
  };
}

/** Respells what Python, PCRE and grep write differently. JavaScript would take most of it as plain letters. */
function toJavaScript(source: string): string {
  return source.replace(/\\.|\(\?P<|\(\?P=(\w+)\)|\[:(\w+):\]|\{,(?=\d+\})/gs, (token, reference, posix) => {
    if (reference) return `\\k<${reference}>`;
    if (posix) return Object.hasOwn(POSIX, posix) ? (POSIX[posix] as string) : unsupported(token);
    if (token === '(?P<') return '(?<';
    if (token === '{,') return '{0,';
    if (token === '\\A') return '^';
    if (token === '\\Z' || token === '\\z') return '$';
    return /^\\(?![bBdDsSwWfnrtvuxck])[A-Za-z]/.test(token) ? unsupported(token) : token;
  });
}

function unsupported(token: string): never {
  throw new InputError(`${token} is not supported. Patterns are JavaScript regular expressions`);
}

function valueGroup(groups: AST.CapturingGroup[]): AST.CapturingGroup {
  const outer = groups.filter((group) => !groups.some((other) => other.start < group.start && other.end > group.end));
  const numeric = outer.length > 1 ? outer.filter((group) => !/^\([A-Za-z_/%| ]*\)$/.test(group.raw)) : outer;
  const value = groups.find((group) => group.name === 'value') ?? (numeric.length === 1 ? numeric[0] : undefined);
  if (value) return value;
  throw new InputError(
    groups.length === 0
      ? 'it has no group. Put parentheses around the number, as in "score (\\S+)"'
      : 'several groups could hold the number. Write that one as (?<value>…), or the others as (?:…)',
  );
}

/** The longest run of plain characters that every match of this alternative holds. */
function needleOf(alternative: AST.Alternative): string {
  const runs = [''];
  const walk = (elements: AST.Element[]): void => {
    for (const element of elements) {
      const inner = element.type === 'Assertion' && 'alternatives' in element && !element.negate;
      if (element.type === 'Character' && [10, 13, 27].includes(element.value)) {
        throw new InputError('it can never match: a pattern sees one line at a time, without its end or its colours');
      }
      if (element.type === 'Character' && element.value < 128) {
        runs[runs.length - 1] += String.fromCharCode(element.value);
        continue;
      }
      runs.push('');
      if (inner || element.type === 'CapturingGroup' || (element.type === 'Group' && !element.modifiers)) {
        if (element.alternatives.length === 1) walk(element.alternatives[0]?.elements ?? []);
        runs.push('');
      }
    }
  };
  walk(alternative.elements);
  return runs.reduce((longest, run) => (run.length > longest.length ? run : longest)).slice(0, MAX_NEEDLE);
}

/** A line of n characters takes at most choices × n^(1 + loops) steps, unless a loop holds a choice of its own. */
function safeLength(tree: AST.Pattern): number {
  let choices = 1;
  let loops = 0;
  visitRegExpAST(tree, {
    onAlternativeEnter: ({ parent }) => {
      choices *= parent.alternatives.length ** (1 / parent.alternatives.length);
    },
    onBackreferenceEnter: () => loops++,
    onQuantifierEnter: ({ min, max, element }) => {
      if (max > 1 && 'alternatives' in element) choices = Infinity;
      else if (max === Infinity) loops++;
      else choices *= max - min + 1;
    },
  });
  return (SAFE_STEPS / choices) ** (1 / (1 + loops));
}
