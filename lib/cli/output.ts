export const EXIT = { ok: 0, failed: 1, badInput: 2, expectation: 3, leaked: 4, interrupted: 130 } as const;

/** A line of the command's result, on standard output. */
export function print(text: string): void {
  process.stdout.write(text.endsWith('\n') ? text : `${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** Control characters in a log line or a name must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}

/** Progress or a problem, on standard error. */
export function warn(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function wantsColor(): boolean {
  return Boolean(process.stdout.isTTY) && process.stdout.hasColors();
}
