import { isAscii } from 'node:buffer';
import { type Finder, finderOf } from './needle.ts';

const MAX_LINE_BYTES = 1 << 20;
/** Small enough for the text to stay in the processor's cache while each needle is looked for. */
const PIECE_BYTES = 1 << 16;
/** Longer than any needle, so that one is found also where an overlong line was cut. */
const OVERLAP = 64;

/** Follows a log. Its state is JSON that is stored unmasked, so it holds numbers and our own words, never log text. */
export interface Follower<State> {
  /** A line is read only if it holds one of these. */
  needles: readonly string[];
  /** True inside a table or block, whose lines have no needle. */
  wantsEveryLine?(state: State): boolean;
  read(state: State, line: string): void;
}

export interface BlockListener {
  /** Whole lines without colours, each ending in `\n`. One character is one byte, which costs no decoding. */
  block(text: string, ascii: boolean): void;
  /** Part of a line that is too long to keep. */
  overlong(text: string): void;
}

/** Turns chunks, cut anywhere, into blocks of whole lines. A progress bar's `\r` ends a line too. */
export class LineSplitter {
  readonly #listener: BlockListener;
  #rest = '';
  #skipping = false;
  /** Whether the piece in hand is known to be ASCII. */
  #ascii = false;

  constructor(listener: BlockListener) {
    this.#listener = listener;
  }

  write(bytes: Buffer): void {
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      const part = bytes.subarray(at, at + PIECE_BYTES);
      const piece = part.toString('latin1');
      this.#ascii = isAscii(part);
      this.#take(piece.includes('\r') ? piece.replace(/\r\n?/g, '\n') : piece);
    }
  }

  end(): void {
    if (this.#rest) this.#take('\n');
  }

  #take(piece: string): void {
    let start = 0;
    const first = piece.indexOf('\n') + 1;
    if (this.#rest || !first) {
      start = first;
      this.#extend(first ? piece.slice(0, first) : piece, first > 0);
      if (!first) return;
    }
    const end = piece.lastIndexOf('\n') + 1;
    if (end > start) this.#emit(piece.slice(start, end), this.#ascii);
    this.#rest = piece.slice(end);
  }

  #extend(part: string, ended: boolean): void {
    this.#rest += part;
    if (this.#skipping || this.#rest.length > MAX_LINE_BYTES) {
      this.#listener.overlong(this.#rest);
      this.#rest = this.#rest.slice(-OVERLAP);
      this.#skipping = !ended;
    } else if (ended) {
      this.#emit(this.#rest, false);
    }
  }

  #emit(text: string, ascii: boolean): void {
    this.#listener.block(text.includes('\x1b') ? text.replace(ESCAPES, '') : text, ascii);
  }
}

// Node's stripVTControlCharacters takes the byte 0x9b, which here is part of a UTF-8 character, for an escape.
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const ESCAPES = /\x1b[[(][0-?]*[@-~]/g;

const finders = new WeakMap<readonly string[], Finder[]>();

/** Visits the lines of a block that hold a needle, and all lines while `wantsEveryLine` says so. */
export function eachLine(
  text: string,
  needles: readonly string[],
  visit: (start: number, end: number) => void,
  wantsEveryLine?: () => boolean,
): void {
  const find = finders.get(needles) ?? needles.map(finderOf);
  finders.set(needles, find);
  const hits = needles.map(() => -1);
  for (let start = 0; start < text.length; ) {
    let end = text.indexOf('\n', start);
    if (!wantsEveryLine?.()) {
      let nearest = text.length;
      for (let index = 0; index < hits.length; index++) {
        let hit = hits[index] as number;
        if (hit < start) {
          hit = (find[index] as Finder)(text, start);
          hits[index] = hit;
        }
        if (hit < nearest) nearest = hit;
      }
      if (nearest === text.length) return;
      if (nearest > end) {
        start = text.lastIndexOf('\n', nearest - 1) + 1;
        end = text.indexOf('\n', nearest);
      }
    }
    if (end > start) visit(start, end);
    start = end + 1;
  }
}

export function follow<State>(follower: Follower<State>, state: State, text: string): void {
  eachLine(
    text,
    follower.needles,
    (start, end) => follower.read(state, text.slice(start, end)),
    () => follower.wantsEveryLine?.(state) ?? false,
  );
}
