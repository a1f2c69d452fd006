const MASK = Buffer.from('***');
const NEWLINE = 10;
/** Anything shorter that is derived from a secret would match by chance, and tells little. */
const SHORTEST_DERIVED = 6;

/** Base64 of the value at each of the three offsets that it can have in a longer text, such as `user:password`. */
function base64Forms(value: string): string[] {
  const bytes = Buffer.from(value);
  const alone = [value, `${value}\n`].map((text) => Buffer.from(text).toString('base64'));
  const inside = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString('base64')
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
  // The base64 and openssl programs break lines at 76 and 64 characters.
  const wrapped = alone.flatMap((text) => [...(text.match(/.{1,76}/g) ?? []), ...(text.match(/.{1,64}/g) ?? [])]);
  const forms = [...alone, ...inside, ...wrapped];
  return [...forms, ...forms.map((text) => text.replaceAll('+', '-').replaceAll('/', '_'))];
}

function urlForms(value: string): string[] {
  const loose = encodeURIComponent(value);
  const strict = loose.replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
  const form = new URLSearchParams({ '': value }).toString().slice(1);
  const forms = [loose, strict, form, encodeURI(value), strict.replaceAll('%2F', '/'), strict.replaceAll('%20', '+')];
  return [...forms, ...forms.map((text) => text.replace(/%[0-9A-F]{2}/g, (code) => code.toLowerCase()))];
}

/** No form spans a line, so nothing has to be held back at a line's end. */
function formsOf(value: string): string[] {
  const lines = value.split(/\r?\n/).map((line) => line.trim());
  const written = lines.filter(Boolean);
  const derived = [...written, ...base64Forms(value), ...urlForms(value), JSON.stringify(value).slice(1, -1)];
  return [...(written.length === 1 ? written : []), ...derived.filter((form) => form.length >= SHORTEST_DERIVED)];
}

/** The byte sequences that would give these secrets away. */
export function needlesOf(values: string[]): Buffer[] {
  return [...new Set(values.filter((value) => value.trim()).flatMap(formsOf))].map((form) => Buffer.from(form));
}

/** Masks one stream of bytes, wherever its chunks are cut. */
export class Masker {
  private readonly needles: Buffer[];
  private readonly longest: number;
  private readonly keepLength: boolean;
  private held: Buffer = Buffer.alloc(0);

  constructor(needles: Buffer[], options: { keepLength?: boolean } = {}) {
    this.needles = needles;
    this.longest = needles.reduce((most, { length }) => Math.max(most, length), 0);
    this.keepLength = options.keepLength ?? false;
  }

  /** Gives the bytes that are now known to be safe. */
  write(chunk: Buffer): Buffer {
    if (this.needles.length === 0) return chunk;
    const bytes = this.held.length > 0 ? Buffer.concat([this.held, chunk]) : chunk;
    return this.release(bytes, Math.max(bytes.lastIndexOf(NEWLINE) + 1, bytes.length - this.longest + 1));
  }

  flush(): Buffer {
    return this.release(this.held, this.held.length);
  }

  private release(bytes: Buffer, upTo: number): Buffer {
    const pieces: Buffer[] = [];
    let from = 0;
    let cut = upTo;
    for (const [start, end] of this.find(bytes)) {
      if (end > cut) {
        cut = Math.min(cut, start);
        break;
      }
      pieces.push(bytes.subarray(from, start), this.keepLength ? Buffer.alloc(end - start, '*') : MASK);
      from = end;
    }
    this.held = Buffer.from(bytes.subarray(cut));
    return pieces.length > 0 ? Buffer.concat([...pieces, bytes.subarray(from, cut)]) : bytes.subarray(0, cut);
  }

  /** Where secrets are, in order, with overlapping ones merged. */
  private find(bytes: Buffer): [number, number][] {
    const found: [number, number][] = [];
    for (const needle of this.needles) {
      for (let at = bytes.indexOf(needle); at >= 0; at = bytes.indexOf(needle, at + 1))
        found.push([at, at + needle.length]);
    }
    const merged: [number, number][] = [];
    for (const range of found.sort(([a], [b]) => a - b)) {
      const last = merged.at(-1);
      if (last && range[0] < last[1]) last[1] = Math.max(last[1], range[1]);
      else merged.push(range);
    }
    return merged;
  }
}

export function maskWith(needles: Buffer[], text: string): string {
  const masker = new Masker(needles);
  return Buffer.concat([masker.write(Buffer.from(text)), masker.flush()]).toString();
}

export function maskText(text: string, values: string[]): string {
  return maskWith(needlesOf(values), text);
}
