import { CST, type ErrorCode, Lexer, type YAMLError } from 'yaml';
import { LIMITS } from './limits.ts';

export const TOO_DEEP = `nested more than ${LIMITS.nesting} levels deep, which is the limit`;
export const TOO_MANY = `more than ${LIMITS.values} values, counting what aliases stand for, which is the limit`;
const QUOTE = 'Put the value in quotes.';
export const TAGGED = `a value that starts with ! is a YAML tag, and none is supported. ${QUOTE}`;
export const ODD_INDENT = 'this line is indented with a no-break space. Use plain spaces.';
export const ODD_SPACE_FIRST = /^ *[\u00a0\u2000-\u200b\u3000]/;
const INDENT = 'Check the indentation, and that a value which holds ": " is in quotes.';

/** Our own words, because the parser's messages can quote the file, and so a secret. */
const CAUSES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'this line is indented with a tab. YAML allows only spaces there.',
  BAD_INDENT: 'this line is not indented like its neighbours, or a bracket before it is not closed.',
  BAD_DQ_ESCAPE: 'a backslash in "double quotes" starts an escape. Write patterns and paths in \'single quotes\'.',
  BAD_SCALAR_START: `a value cannot start with this character. ${QUOTE}`,
  BLOCK_AS_IMPLICIT_KEY: `a second "key:" starts inside a value. ${INDENT}`,
  MULTILINE_IMPLICIT_KEY: `a key runs over several lines. Look for a missing ": ". ${INDENT}`,
  BLOCK_IN_FLOW: 'a { or [ is not closed, or a comma is missing inside it.',
  MISSING_CHAR: 'a closing quote or bracket, a comma, a "- " or a ": " is missing here.',
  TAG_RESOLVE_FAILED: TAGGED,
  RESOURCE_EXHAUSTION: TOO_DEEP,
};

export function syntaxCause(error: YAMLError, line: string): string {
  if (/^ *\t/.test(line)) return CAUSES.TAB_AS_INDENT as string;
  if (ODD_SPACE_FIRST.test(line)) return ODD_INDENT;
  if (line.startsWith('```')) return 'this is a Markdown code fence. Remove it, and the one at the end.';
  if (/^\s*\/[/*]/.test(line)) return 'a comment starts with #, not with // or /*.';
  if (line.includes('\u00a0')) return 'this line holds a no-break space. Use plain spaces.';
  const cause = CAUSES[error.code] ?? `this is not valid YAML or JSON. ${INDENT}`;
  if (/[[{][^"']{0,200}\$\{/.test(line)) return `inside { } or [ ], a value that holds \${ must be in quotes.`;
  return /[“”‘’]/.test(line) ? `${cause} The line has curly quotes, which do not quote.` : cause;
}

const DEPTH_CHANGE: Record<string, number> = {
  'flow-map-start': 1,
  'flow-seq-start': 1,
  'flow-map-end': -1,
  'flow-seq-end': -1,
};
const STARTS_VALUE = new Set(['comma', 'seq-item-ind', 'doc-start']);

/** What is past a limit, seen from the tokens alone: the tree of such a file would take hundreds of megabytes. */
export function firstExcess(text: string): { line: number; cause: string } | undefined {
  let [line, depth, values] = [1, 0, 0];
  let isText = false;
  for (const token of new Lexer().lex(text)) {
    const type: string = (!isText && CST.tokenType(token)) || '';
    isText = type === 'scalar';
    depth += DEPTH_CHANGE[type] ?? 0;
    if (depth > LIMITS.nesting) return { line, cause: TOO_DEEP };
    if (depth < -LIMITS.nesting) return { line, cause: 'a ] or } here closes nothing.' };
    if (STARTS_VALUE.has(type) && ++values > LIMITS.values) return { line, cause: TOO_MANY };
    if (token.includes('\n')) line += token.split('\n').length - 1;
  }
  return undefined;
}
