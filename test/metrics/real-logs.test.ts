import { readFileSync } from 'node:fs';
import { randomLcg } from 'd3-random';
import { expect, it } from 'vitest';
import { evaluateMetrics } from '../../lib/metrics/evaluate.ts';
import { LogReader } from '../../lib/metrics/reader.ts';
import { describeShared, shared } from '../shared.ts';
import { parser, read, replicaNamed } from './read.ts';

const logOf = (file) => readFileSync(shared('logs', file), 'utf8');
const eachLine = (change) => (text) => text.split('\n').map(change).join('\n');

function cut(text, seed) {
  const [bytes, random, chunks] = [Buffer.from(text), randomLcg(seed), []];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length) {
    chunks.push(bytes.subarray(at, at + 1 + Math.floor(random() ** 3 * 900)));
  }
  return chunks;
}

const FORMS = {
  'as it is': (text) => text,
  'with CRLF and a BOM, cut at random bytes': (text) => cut(`\ufeff${text.replaceAll('\n', '\r\n')}`, 1),
  'cut at random bytes': (text) => cut(text, 2),
  'with timestamps': eachLine((line, index) => `2026-03-01T10:00:${index % 60}.${index}Z ${line}`),
  "with mpirun's tags": eachLine((line) => `[1,0]<stdout>:${line}`),
  "with srun's labels": eachLine((line) => ` 0: ${line}`),
  'indented, with blank lines': eachLine((line) => `\t  ${line}\n`),
  'with colours': (text) => text.replace(/ (\d[\d.]*) /g, ' \x1b[1;32m$1\x1b[0m '),
  'after progress bars': eachLine((line) => ` 94%|██▉| 94/100 [00:08<00:01]\r\x1b[K${line}`),
};

describeShared('real logs', () => {
  for (const { file, format, metrics } of JSON.parse(logOf('expected.json'))) {
    const valid = Object.keys(metrics).length > 0;
    const expected = Object.fromEntries(
      Object.entries(metrics).map(([name, value]) => [name, expect.closeTo(value, 9)]),
    );

    it(`${file} gives its values in every form`, () => {
      for (const [form, change] of Object.entries(FORMS)) {
        const { values, problems } = read(parser(format), change(logOf(file)));
        expect(values, form).toEqual(expected);
        expect(problems, form).toHaveLength(valid ? 0 : 1);
      }
    });

    it(`${file} gives them across hand-overs`, () => {
      const [specs, replica] = [[parser(format)], replicaNamed('worker-0')];
      let saved = new LogReader(specs, replica).save();
      for (const lines of `${logOf(file)}\n`.match(/(?:[^\n]*\n){1,7}/g)) {
        const reader = new LogReader(specs, replica, saved);
        reader.write(Buffer.from(lines));
        saved = JSON.parse(JSON.stringify(reader.save()));
      }
      const resumed = evaluateMetrics({ specs, logs: [{ replica, saved }], files: [], needsEfa: false });
      expect(read(specs, logOf(file))).toMatchObject(resumed);
    });

    it(`${file} is refused when it holds the run twice`, () => {
      expect(read(parser(format), `${logOf(file)}\n${logOf(file)}`).problem).toContain('several runs');
    });
  }

  it('keeps bandwidth and time for each message size, since the average hides the large ones (field failure 23)', () => {
    const { points } = read(parser('nccl'), logOf('nccl/old-error-na.log')).metrics.busbw_peak;
    expect(points).toHaveLength(32);
    expect(points[0]).toEqual({ size: 4, time: 34.73, busbw: 0 });
    expect(points.at(-1)).toEqual({ size: 8589934592, time: 63896, busbw: 235.26 });
  });

  it('finds the proof of EFA, and what the job ran on', () => {
    const { problems, environment } = read(parser('nccl'), logOf('nccl/wrong-root-tag-output.log'), { needsEfa: true });
    expect(problems).toEqual([]);
    expect(environment).toEqual({ gpu: 'Tesla T4', nccl: '2.12.7', 'aws-ofi-nccl': '1.5.0' });
  });
});
