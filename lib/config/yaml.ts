import { isAlias, isMap, isScalar, isSeq, LineCounter, type Node, parseAllDocuments, type Tags } from 'yaml';
import { LIMITS } from './limits.ts';
import { Place, type Position, type Problems } from './problems.ts';
import { show } from './secrecy.ts';
import { firstExcess, ODD_INDENT, ODD_SPACE_FIRST, syntaxCause, TAGGED, TOO_DEEP, TOO_MANY } from './syntax.ts';
import { isMapping, type Mapping, type Path, valueAt, Written } from './values.ts';

export interface YamlDocument {
  value: unknown;
  place: Place;
  isQuoted(path: Path): boolean;
}

interface Entry {
  offset: number;
  quoted: boolean;
}

interface Built {
  value: unknown;
  size: number;
  depth: number;
}

/** kubectl reads YAML 1.1 (0755, yes), but without its dates and base 60. */
const KUBERNETES = {
  version: '1.1',
  customTags: (tags: Tags): Tags =>
    tags.filter((tag) => typeof tag === 'string' || !(tag.format === 'TIME' || tag.tag.endsWith(':timestamp'))),
} as const;

/** Turns nodes into values. The parser's own conversion keeps no positions, and bounds neither depth nor merges. */
class Builder {
  readonly entries = new WeakMap<object, Map<string | number, Entry>>();
  private readonly anchors = new Map<string, Built>();
  private aliases = 0;
  private readonly spot: (offset: number) => Place;

  constructor(spot: (offset: number) => Place) {
    this.spot = spot;
  }

  build(node: Node | null, level: number): Built {
    if (!node) return { value: null, size: 1, depth: 0 };
    const here = (): Place => this.spot(node.range?.[0] ?? 0);
    if (level > LIMITS.nesting) here().refuse(TOO_DEEP);
    if (node.tag === '!') here().refuse(TAGGED);
    const built = isAlias(node) ? this.follow(node.source, here()) : this.convert(node, level);
    if (level + built.depth > LIMITS.nesting) here().refuse(TOO_DEEP);
    if (built.size > LIMITS.values) here().refuse(TOO_MANY);
    if (node.anchor) this.anchors.set(node.anchor, built);
    return built;
  }

  private follow(anchor: string, place: Place): Built {
    if (++this.aliases > LIMITS.aliases) place.refuse(`more than ${LIMITS.aliases} aliases, which is the limit`);
    const unknown = 'this *alias names no &anchor that ends before it. If it is text, put it in quotes.';
    return this.anchors.get(anchor) ?? place.refuse(unknown);
  }

  private convert(node: Node, level: number): Built {
    if (isScalar(node)) {
      const { value, source = '' } = node;
      const respelled = (typeof value === 'number' || typeof value === 'boolean') && String(value) !== source;
      const isPlain = value === null || !['object', 'symbol'].includes(typeof value);
      return { value: respelled ? new Written(value, source) : isPlain ? value : source, size: 1, depth: 0 };
    }
    const value: object = isSeq(node) ? [] : {};
    const built = { value, size: 1, depth: 0 };
    const entries = new Map<string | number, Entry>();
    this.entries.set(value, entries);
    const child = (item: unknown): unknown => {
      const inner = this.build(item as Node | null, level + 1);
      built.size += inner.size;
      built.depth = Math.max(built.depth, inner.depth + 1);
      return inner.value;
    };
    const put = (key: string | number, offset: number, item: unknown): void => {
      entries.set(key, { offset, quoted: isScalar(item) && item.type !== 'PLAIN' });
      (value as Mapping)[key] = child(item);
    };
    if (isSeq(node)) for (const [index, item] of node.items.entries()) put(index, (item as Node).range?.[0] ?? 0, item);
    if (!isMap(node)) return built;

    const merged: [unknown, Place][] = [];
    for (const pair of node.items) {
      const offset = (pair.key as Node | null)?.range?.[0] ?? node.range?.[0] ?? 0;
      const key = isScalar(pair.key) ? (pair.key.source ?? '') : undefined;
      if (key === undefined) this.spot(offset).report('a key must be text. An expression is written ${{ … }}.');
      else if (ODD_SPACE_FIRST.test(key)) this.spot(offset).refuse(ODD_INDENT);
      else if (key === '<<') merged.push([child(pair.value), this.spot(offset)]);
      else if (key === '__proto__') this.spot(offset).report('"__proto__" cannot be a key. Choose another name.');
      else if (entries.has(key)) {
        const first = this.spot(entries.get(key)?.offset ?? 0).file.locate([]).line;
        this.spot(offset).report(`duplicate key ${show(key)}, first on line ${first}. Keep one of them.`);
      } else put(key, offset, pair.value);
    }
    for (const [sources, place] of merged)
      for (const source of [sources].flat()) this.merge(source, value as Mapping, place);
    return built;
  }

  private merge(source: unknown, into: Mapping, place: Place): void {
    if (!isMapping(source)) place.refuse('<< takes a mapping, or a list of mappings.');
    const entries = this.entries.get(into);
    for (const [key, entry] of this.entries.get(source) ?? []) {
      if (entries?.has(key)) continue;
      entries?.set(key, entry);
      into[key] = source[key];
    }
  }
}

/** The documents of a YAML or JSON file, without the empty ones. Throws if it cannot be read. */
export function readYaml(text: string, name: string, problems: Problems, dialect?: 'kubernetes'): YamlDocument[] {
  const lines = new LineCounter();
  const position = (offset: number): Position => {
    const { line, col } = lines.linePos(offset);
    return line ? { line, column: col } : { line: 1, column: 1 };
  };
  const spot = (offset: number): Place => new Place({ name, problems, locate: () => position(offset) });
  if (Buffer.byteLength(text) > LIMITS.fileBytes) {
    spot(0).refuse(`the file is larger than ${LIMITS.fileBytes / 1024} KiB, which is the limit`);
  }
  if (/[\0\uFFFD]/.test(text)) spot(0).refuse('the file is not UTF-8 text. Save it as UTF-8.');

  const clean = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const excess = firstExcess(clean);
  if (excess) new Place({ name, problems, locate: () => ({ line: excess.line, column: 1 }) }).refuse(excess.cause);
  const options = { lineCounter: lines, prettyErrors: false, uniqueKeys: false, resolveKnownTags: false };
  const documents = parseAllDocuments(clean, { ...options, ...(dialect && KUBERNETES) });
  const errors = documents.flatMap((document) => [
    ...document.errors,
    ...document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED'),
  ]);
  // Errors after the first are mostly its echoes.
  const [error] = errors.sort((a, b) => a.pos[0] - b.pos[0]);
  if (error) spot(error.pos[0]).refuse(syntaxCause(error, clean.split('\n')[position(error.pos[0]).line - 1] ?? ''));

  const builder = new Builder(spot);
  let size = 0;
  return documents.flatMap(({ contents }) => {
    const { value, size: more } = builder.build(contents, 0);
    size += more;
    if (size > LIMITS.values) spot(0).refuse(TOO_MANY);
    const entryAt = (path: Path): Entry | undefined =>
      builder.entries.get(valueAt(value, path.slice(0, -1)) as object)?.get(path.at(-1) ?? '');
    const locate = (path: Path): Position => {
      if (!path.length) return position(contents?.range[0] ?? 0);
      const entry = entryAt(path);
      return entry ? position(entry.offset) : locate(path.slice(0, -1));
    };
    const isQuoted = (path: Path): boolean => entryAt(path)?.quoted ?? false;
    return value === null ? [] : [{ value, place: new Place({ name, problems, locate }), isQuoted }];
  });
}
