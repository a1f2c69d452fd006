import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { LogDecoder, sinceTimeFor } from '../../../lib/targets/kubernetes/log-decoder.ts';

const START = Date.parse('2027-01-02T12:00:00Z');
const stamp = (ms) => new Date(START + ms).toISOString().replace('Z', '000000Z');
const decode = (decoder, text) => Buffer.concat([decoder.push(Buffer.from(text)), decoder.flush()]).toString();

/** Times often repeat, and step back a little as when stdout and stderr cross. */
const logs = fc
  .array(
    fc.tuple(
      fc.constantFrom(0, 0, 0, 1, 700, 5000),
      fc.constantFrom(0, 0, 1, 300),
      fc.stringMatching(/^[a-zé \r]{0,8}$/),
    ),
    { minLength: 1, maxLength: 30 },
  )
  .map((steps) => {
    let now = 1000;
    return steps.map(([forward, lag, text]) => {
      now += forward;
      return { time: stamp(now - lag), text: `${text}\n` };
    });
  });

describe('the log decoder', () => {
  it('gives every byte once, wherever reads are cut off and however they are chunked', () => {
    const property = fc.property(
      logs,
      fc.array(fc.nat(1500), { maxLength: 6 }),
      fc.integer({ min: 1, max: 90 }),
      (lines, cuts, size) => {
        lines.push({ time: lines.at(-1).time, text: 'no newline' });
        const pieces = [];
        let position: unknown;
        for (const cut of [...cuts, Number.POSITIVE_INFINITY]) {
          const since = position ? Date.parse(sinceTimeFor(position)) : 0;
          const served = lines
            .filter(({ time }) => Date.parse(time) >= since)
            .map(({ time, text }) => `${time} ${text}`);
          const raw = Buffer.from(served.join('')).subarray(0, cut);
          const decoder = new LogDecoder(position);
          for (let at = 0; at < raw.length; at += size) pieces.push(decoder.push(raw.subarray(at, at + size)));
          if (cut === Number.POSITIVE_INFINITY) pieces.push(decoder.flush());
          expect([decoder.state === 'missed', decoder.disordered]).toEqual([false, false]);
          position = decoder.position;
        }
        expect(Buffer.concat(pieces).toString()).toBe(lines.map(({ text }) => text).join(''));
      },
    );
    fc.assert(property, { seed: 21, numRuns: 400 });
  });

  it('resumes inside a line that is too long to hold', () => {
    const line = 'x'.repeat(3 * 2 ** 20);
    const first = new LogDecoder();
    const head = first.push(Buffer.from(`${stamp(0)} ${line.slice(0, 2 ** 21)}`));
    expect(head.length).toBe(2 ** 21);
    expect(head + decode(new LogDecoder(first.position), `${stamp(0)} ${line}\n${stamp(1)} next\n`)).toBe(
      `${line}\nnext\n`,
    );
  });

  it('delivers nothing past a position that has been rotated away, until told to skip ahead', () => {
    const decoder = new LogDecoder({ time: stamp(0), bytes: 4 });
    expect([decode(decoder, `${stamp(9000)} later\n`), decoder.state]).toEqual(['', 'missed']);
    decoder.skipAhead();
    expect(decode(decoder, `${stamp(9000)} later\n`)).toBe('later\n');
  });

  it("reads a node's local time and shortened decimals as the same instant", () => {
    const decoder = new LogDecoder({ time: stamp(500), bytes: 4 });
    expect(decode(decoder, '2027-01-02T21:00:00.5+09:00 one\n2027-01-02T12:00:01Z two\n')).toBe('two\n');
  });

  it("keeps the kubelet's own complaint out of the log", () => {
    const decoder = new LogDecoder();
    expect(decode(decoder, `${stamp(0)} one\nfailed to create fsnotify watcher: too many open files`)).toBe('one\n');
    expect(decoder.failure).toContain('fsnotify');
  });

  it('notices a file being served twice', () => {
    const decoder = new LogDecoder();
    decode(decoder, `${stamp(0)} a\n${stamp(9000)} b\n${stamp(0)} a\n`);
    expect(decoder.disordered).toBe(true);
  });
});
