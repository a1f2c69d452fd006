import type { RunRecord } from '../results/record.ts';
import { atMost, failures, headline, judgements, keyFacts, leftoverLines } from './findings.ts';
import { caseLabel, formatMedian, plain, shorten } from './text.ts';

/** SNS takes a subject of under 100 characters, and e-mail is safest with printable ASCII. */
const MAX_SUBJECT = 99;
const MAX_LINE = 400;

/** A run in a few lines, for a notification. */
export function verdict(record: RunRecord): { subject: string; text: string } {
  const outcome = headline(record).text;
  const name = record.name.replace(/[^ -~]/gu, '?').slice(0, Math.max(0, MAX_SUBJECT - `eksbench : ${outcome}`.length));
  const missed = judgements(record).filter(({ status }) => status === 'failed');
  const results = record.cases.flatMap((summary) =>
    Object.entries(summary.metrics).map(
      ([metric, value]) => `${caseLabel(summary)}, ${metric}: ${formatMedian(value)}`,
    ),
  );
  const paragraphs = [
    [`${record.name}: ${outcome}`, ...(record.reason ? [record.reason] : []), keyFacts(record).join(', ')],
    atMost(
      leftoverLines(record).map((line) => `Left behind: ${line}`),
      10,
    ),
    atMost(
      missed.map(({ subject, detail }) => `${subject}: ${detail}`),
      5,
    ),
    atMost(
      failures(record).map(({ title, reason }) => `${title}${reason && `: ${reason}`}`),
      5,
    ),
    atMost(results, 10),
    [`Details: eksbench show ${record.id}`],
  ];
  return {
    subject: `eksbench ${name}: ${outcome}`,
    text: paragraphs
      .filter((lines) => lines.length > 0)
      .map((lines) => lines.map((line) => shorten(plain(line), MAX_LINE)).join('\n'))
      .join('\n\n'),
  };
}
