import { median } from 'd3-array';
import { randomLcg } from 'd3-random';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readNumber } from '../../lib/metrics/number.ts';
import { checkPattern } from '../../lib/metrics/pattern.ts';
import { pattern, read, stateOf } from './read.ts';

const SCORE = 'score (\\S+)';

describe('numbers', () => {
  it.each([
    ['1,234.5', 1234.5],
    ['4.9e-05', 4.9e-5],
    ['52341,', 52341],
    ['5,970', 5970],
    ['1,234,567,', 1234567],
    ['-0.5', -0.5],
    ['−3', -3],
    ['41.5.', 41.5],
    ['.5', 0.5],
    ['(33.2%)', 33.2],
    ["'1.5e+04'}", 15000],
    ['1_000', 1000],
    ['\x1b[32m7\x1b[0m', 7],
    ['12ms', 12],
  ])('%s is %d', (text, value) => {
    expect(read(pattern(SCORE, { unit: 'ms' }), `score ${text}`).values).toEqual({ x: value });
  });

  it.each([
    ['1,5', 'ambiguous: "1,5"'],
    ['1.234,5', 'ambiguous'],
    ['0,123', 'ambiguous'],
    ['1.2.3', 'ambiguous'],
    ['12:30', 'ambiguous'],
    ['3/4', 'ambiguous'],
    ['12.5k', 'suffix'],
    ['0x10', 'suffix'],
    ['nan', 'not finite'],
    ['-inf', 'not finite'],
    ['1e999', 'not finite'],
    ['N/A', 'not a number'],
    [',', 'not a number'],
  ])('%s is refused', (text, why) => {
    expect(read(pattern(SCORE), `score 1\nscore ${text}\nscore 2`)).toMatchObject({
      values: {},
      problem: expect.stringContaining(why),
    });
  });

  it.each([
    ['lr ([\\d.]+)', 'lr 4.9e-05', 4.9e-5],
    ['([\\d.]+) s', 'took 4.9e-05 s', 4.9e-5],
    ['score (\\d+)', 'score 41.5', 41.5],
    ['.*(\\d+) ms', 'took 250 ms', 250],
    ['(\\d+) dB', 'at -5 dB', -5],
    ['(\\d+) done', 'epoch-5 done', 5],
    ['^(\\d+),', '100,200', 100],
    ['loss=([\\d.]+)', 'loss=0.5,1', 0.5],
    ['n (\\d+)', 'n 7, 8', 7],
    ['0m([\\d.]+)s', 'real 0m3.2s', 3.2],
    ['([\\d.]+) tps', '10:15:02 rank0:12.5 tps', 12.5],
    ['([\\d.]+) tps', '[34m12.5 tps', 12.5],
    ['step (\\d+)', 'step 10:0.5', 10],
    ['took (\\d+)', 'took 12ms at 10:15', 12],
    ['tps ([\\d.]+)k', 'tps 12.5k', 12.5],
  ])('%s takes the whole number out of "%s"', (source, line, value) => {
    expect(read(pattern(source), line).values).toEqual({ x: value });
  });

  it.each([
    ['tps ([\\d.]+)', 'tps 1,234.5'],
    ['([\\d.]+) tps', '1,234.5 tps'],
  ])('%s refuses to cut "%s" at its comma', (source, line) => {
    expect(read(pattern(source), line).problem).toContain('comma');
  });

  it.each([
    ['([\\d.]+)s', 'real 1m3.2s', 'part of a time'],
    ['real (\\d+)', 'real 1m3.2s', 'part of a time'],
    ['([\\d.]+)s', 'took 1h2m3s', 'part of a time'],
    ['took ([\\d.]+)', 'took 1:23.5', 'part of a time'],
    ['(\\d+) elapsed', '00:01:23 elapsed', 'part of a time'],
    ['tps ([\\d.]+)', 'tps 12.5k', 'suffix'],
    ['tps ([\\d.]+)', 'tps 1.2M tok/s', 'suffix'],
  ])('%s refuses to take a part of "%s"', (source, line, why) => {
    expect(read(pattern(source), line).problem).toContain(why);
  });

  it('takes a suffix with which the unit starts', () => {
    expect(read(pattern('mem (\\d+)', { unit: 'MiB' }), 'mem 512M').values).toEqual({ x: 512 });
  });
});

it('reads a decimal exactly as the language does', () => {
  const same = (text) => readNumber(text) === Number(text);
  fc.assert(fc.property(fc.stringMatching(/^\d{1,9}\.?\d{0,9}$/), same), { seed: 6, numRuns: 2000 });
});

describe('patterns', () => {
  it.each([
    'step \\d+ (?P<value>\\S+) µs',
    '(?<=step 3 )(\\S+)',
    '(?i)STEP 3 (\\S+)',
    '\\Astep (\\d) (?<value>\\S+) .s\\Z',
    '(\\d+(\\.\\d+)?) µs$',
    '(step|iter) 3 ([[:digit:].]+)',
    'nothing|3 (\\S+)(?= µs)',
  ])('%s works', (source) => {
    expect(checkPattern(source)).toBeUndefined();
    expect(read(pattern(source), '\ufeffstep 3 7.5 µs\r\nother\r\n').values).toEqual({ x: 7.5 });
  });

  it.each([
    ['score', 'no group'],
    ['(\\d+) (\\d+)', 'several groups'],
    ['(\\d+', 'Unterminated'],
    ['a\\K(\\d+)', 'not supported'],
    ['a\\n(\\d+)', 'one line at a time'],
  ])('%s is refused', (source, why) => {
    expect(checkPattern(source)).toContain(why);
  });

  it('finds through its needle what the bare expression finds', () => {
    const piece = fc.constantFrom(
      'a',
      'ab',
      'b?',
      'a*',
      '(?:a|bb)',
      '(?:ab)',
      '(?:ab)?',
      '[ab]',
      '(?=a)',
      '(?!b)',
      '(?<=a)',
      '.',
      '\\b',
    );
    const source = fc.array(piece, { maxLength: 4 }).map((pieces) => `${pieces.join('')}=(1);`);
    const lines = fc.array(fc.stringMatching(/^[abA ]{0,4}=1;$/), { minLength: 1, maxLength: 12 });
    const agree = (text, log, anyCase) => {
      const found = log.filter((line) => new RegExp(text, anyCase ? 'i' : '').test(line)).length;
      expect(read(pattern(`${anyCase ? '(?i)' : ''}${text}`, { reduce: 'sum' }), log.join('\n')).values.x ?? 0).toBe(
        found,
      );
    };
    fc.assert(fc.property(source, lines, fc.boolean(), agree), { seed: 6, numRuns: 300 });
  });

  it('ends in an error when it backtracks for ever, and waits once for all replicas', () => {
    const logs = Object.fromEntries(
      Array.from({ length: 256 }, (_, index) => [`worker-${index}`, `${'a'.repeat(80)}!`]),
    );
    expect(read(pattern('^(?:a+)+(\\d)$'), logs).problem).toContain('backtracks');
  });
});

describe('matches', () => {
  const log = 'score nan\nscore 4 score 1\rscore 9\nscore 2';

  it.each(Object.entries({ median: 3, mean: 4, min: 1, max: 9, sum: 16, first: 4, last: 2 }))('%s', (reduce, value) => {
    expect(read(pattern(SCORE, { reduce, skipFirst: 1 }), log).values).toEqual({ x: value });
  });

  it('says when skipFirst leaves none', () => {
    expect(read(pattern(SCORE, { skipFirst: 5 }), log).problem).toContain('none of its 5 matches');
  });

  it('keeps the state small and the median close when there are too many different values', () => {
    const values = Array.from({ length: 60_000 }, randomLcg(1)).map((value) => 1000 + value * 500);
    const text = values.map((value) => `score ${value}\n`).join('');
    expect(read(pattern(SCORE), text).values.x).toBe(median(values));
    expect(read(pattern(SCORE), { 'worker-1': text }).values.x / median(values)).toBeCloseTo(1, 3);
    expect(JSON.stringify(stateOf([pattern(SCORE)], 'worker-1', text)).length).toBeLessThan(text.length / 3);
  });

  it('passes over a huge line, unless the value may be in it', () => {
    const huge = 'x'.repeat(3 << 20);
    expect(read(pattern(SCORE), `score 1\n${huge}\nscore 3`).values).toEqual({ x: 2 });
    expect(read(pattern(SCORE), `score 1\n${huge} score 3`).problem).toContain('longer than 1 MiB');
  });
});
