import { plain } from './text.ts';

/** HTML or XML that is safe to write as it is. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type Content = Markup | string | number | false | null | undefined | Content[];

/** A template whose every value is written as text, unless it is itself Markup. */
export function markup(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.reduce((source, part, index) => source + write(values[index - 1]) + part));
}

/** Text whose line ends are kept. */
export function lines(text: string[]): Markup {
  return new Markup(
    text
      .flatMap((entry) => entry.split('\n'))
      .map(write)
      .join('\n'),
  );
}

function write(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(write).join('');
  if (content === false || content === null || content === undefined) return '';
  return plain(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
