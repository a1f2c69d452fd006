import { groups } from 'd3-array';
import { formatValue } from '../../analysis/format.ts';
import type { RunRecord, TrialRecord } from '../../results/record.ts';
import { judgements, leftoverLines } from '../findings.ts';
import { lines, type Markup, markup } from '../markup.ts';
import { caseLabel, secondsBetween, unitOf } from '../text.ts';

interface TestCase {
  suite: string;
  name: string;
  seconds?: number;
  outcome?: { element: 'failure' | 'skipped'; message: string; detail?: string[] };
  output?: string[];
}

/** A test for each trial, each expectation, the run as a whole and its teardown: whatever decides the exit code. */
export function toJUnit(record: RunRecord): string {
  const { status, reason, teardown } = record;
  const tests: TestCase[] = [
    ...record.trials.map(trialTest),
    ...judgements(record).map(
      ({ subject, rule, status, detail }): TestCase => ({
        suite: 'expect',
        name: `${subject}, ${rule}`,
        outcome:
          status === 'passed' ? undefined : { element: status === 'failed' ? 'failure' : 'skipped', message: detail },
        output: [detail],
      }),
    ),
    {
      suite: 'eksbench',
      name: 'run',
      outcome:
        status === 'succeeded'
          ? undefined
          : {
              element: status === 'failed' || status === 'cancelled' ? 'failure' : 'skipped',
              message: reason ?? status,
            },
    },
    {
      suite: 'eksbench',
      name: 'teardown',
      outcome:
        teardown.status === 'leaked'
          ? { element: 'failure', message: 'resources were left behind', detail: leftoverLines(record) }
          : teardown.status === 'pending'
            ? { element: 'skipped', message: 'not finished' }
            : undefined,
    },
  ];
  const suites = groups(tests, (test) => test.suite).map(
    ([suite, members]) =>
      markup`  <testsuite name="${suite}" ${totals(members)}>\n${members.map((test) => testCase(record.name, test))}  </testsuite>\n`,
  );
  return markup`<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="${record.name}" ${totals(tests)}>\n${suites}</testsuites>\n`
    .source;
}

function trialTest(trial: TrialRecord): TestCase {
  const { status, reason, failure } = trial;
  const unrun = ['pending', 'running', 'skipped', 'cancelled'].includes(status);
  const message = reason ? `${status}: ${reason}` : status;
  return {
    suite: trial.experiment,
    name: `${caseLabel(trial)}, ${trial.warmup ? 'warm-up' : 'repeat'} ${trial.repeat}`,
    seconds: secondsBetween(trial),
    outcome:
      status === 'succeeded'
        ? undefined
        : { element: unrun ? 'skipped' : 'failure', message, detail: failure?.lastLines },
    output: Object.entries(trial.metrics).map(
      ([name, { value, unit, per = 'job' }]) => `${name}: ${formatValue(value, unitOf({ unit, per }), 10)}`,
    ),
  };
}

function totals(tests: TestCase[]): Markup {
  const count = (element: string): number => tests.filter((test) => test.outcome?.element === element).length;
  return markup`tests="${tests.length}" failures="${count('failure')}" errors="0" skipped="${count('skipped')}"`;
}

function testCase(config: string, { suite, name, seconds = 0, outcome, output = [] }: TestCase): Markup {
  const result =
    outcome &&
    markup`<${outcome.element} message="${outcome.message}">${lines(outcome.detail ?? [])}</${outcome.element}>`;
  const printed = output.length > 0 && markup`<system-out>${lines(output)}</system-out>`;
  return markup`    <testcase classname="${config}.${suite}" name="${name}" time="${seconds}">${result}${printed}</testcase>\n`;
}
