import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { InputError, messageOf } from '../runtime/errors.ts';
import { EXIT, printJson, warn } from './output.ts';

/** Each command loads only when it is called, which keeps `--help` and `plan` quick. */
type Load = () => Promise<{ main(args: string[], options: never): Promise<number> }>;

function addPair(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Write it as NAME=VALUE.');
  return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
}

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

function choice(flags: string, description: string, choices: string[]): Option {
  return new Option(flags, description).choices(choices).argParser((text) => {
    if (!choices.includes(text.toLowerCase())) throw new InvalidArgumentError(`Allowed: ${choices.join(', ')}.`);
    return text.toLowerCase();
  });
}

const stack = (): Option =>
  new Option('--stack <name>', "a deployment's stack, whose bucket and index hold the results");
const limit = (rows: number): Option =>
  new Option('--limit <count>', 'the most runs to show').argParser(count).default(rows);
const out = (): Option => new Option('--out <file>', 'where to write it; - is standard output');
const detach = (): Option => new Option('--detach', "print the run's id and leave it running");
const store = (): Option[] => [
  new Option('--results <place>', 'a folder or an s3:// prefix (default: ./results)'),
  stack(),
];
const planning = (): Option[] => [
  choice('--target <target>', "overrides the config's", ['eks', 'kubernetes', 'local']),
  new Option('--trigger <name>', 'what `when.trigger` is matched against').default('manual'),
  new Option('--set <name=value>', 'overrides one of `params`; may be repeated').argParser(addPair),
];

const COMMANDS: [usage: string, summary: string, Load, Option[]][] = [
  [
    'run <config>',
    'run a config, with live progress',
    () => import('./run.ts'),
    [...planning(), ...store(), detach(), new Option('--id <id>', 'the id that --detach chose').hideHelp()],
  ],
  [
    'plan <config>',
    'check a config and show its pools, trials, time and cost',
    () => import('./plan.ts'),
    [
      ...planning(),
      // So that `plan` can take the place of `run` in any command line.
      ...[...store(), detach()].map((option) => option.hideHelp()),
      new Option('--manifests', "print the trials' Kubernetes objects"),
    ],
  ],
  [
    'list',
    'list runs, newest first',
    () => import('./list.ts'),
    [...store(), new Option('--name <name>', 'only runs of this config'), limit(50)],
  ],
  [
    'show <run>',
    "show a run's results; <run> is an id, the start of one, or `latest`",
    () => import('./show.ts'),
    store(),
  ],
  [
    'logs <run> [trial]',
    "print a run's logs, or one trial's",
    () => import('./logs.ts'),
    [...store(), new Option('--replica <name>', 'only this one, such as worker-0')],
  ],
  [
    'cancel <run>',
    'stop a run and tear it down',
    () => import('./cancel.ts'),
    [...store(), new Option('--detach', 'do not wait for the teardown')],
  ],
  ['compare <run-a> <run-b>', 'compare B against A', () => import('./compare.ts'), store()],
  [
    'history <name>',
    "show a config's metrics over time",
    () => import('./history.ts'),
    [...store(), limit(30), new Option('--metric <name>', 'only this metric')],
  ],
  ['report <run>', 'write an HTML report', () => import('./report.ts'), [...store(), out()]],
  [
    'export <run>',
    "print a run's results for other tools",
    () => import('./export.ts'),
    [...store(), new Option('--format <format>', 'csv, jsonl, markdown or junit'), out()],
  ],
  ['accept <run>', "take a run's regressions as the new baseline", () => import('./accept.ts'), store()],
  [
    'metrics <file>',
    'parse a saved log',
    () => import('./metrics.ts'),
    [
      new Option('--parser <name>', 'a built-in parser'),
      new Option('--pattern <regex>', 'try a pattern instead'),
      new Option('--set <name=value>', "a parser's option").argParser(addPair),
    ],
  ],
  ['import <files...>', "print a config made from another tool's files", () => import('./import.ts'), []],
  ['init [starter] [folder]', 'write a starter config', () => import('./init.ts'), []],
  ['doctor', 'check the account, the deployment and the kubeconfig', () => import('./doctor.ts'), [stack()]],
  [
    'sweep',
    'remove what dead runs left',
    () => import('./sweep.ts'),
    [
      ...store(),
      new Option('--dry-run', 'only say what would be swept'),
      new Option('--reindex', 'also rebuild the index from the stored records'),
    ],
  ],
];

/** A script's unset variable arrives as an empty word, which must not pass for a default. */
function refuseEmptyWords(command: Command): void {
  const option = command.options.find((each) => command.getOptionValue(each.attributeName()) === '');
  if (option) throw new InputError(`${option.long} is empty. Give it a value, or leave it out.`);
  if (command.args.includes('')) throw new InputError(`An argument of \`eksbench ${command.name()}\` is empty.`);
}

/** Gives the exit code. */
export async function main(argv: string[]): Promise<number> {
  // A closed pipe or terminal must not stop a teardown.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  let code: number = EXIT.ok;
  const program = new Command('eksbench').description(manifest.description).version(manifest.version).exitOverride();
  for (const [usage, summary, load, options] of COMMANDS) {
    const command = program.command(usage).description(summary);
    for (const option of options) command.addOption(option);
    command.option('--json', 'print one JSON value').action(async () => {
      refuseEmptyWords(command);
      code = await (await load()).main(command.args, command.opts() as never);
    });
  }

  try {
    await program.parseAsync(argv);
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.badInput;
    if (error instanceof InputError) {
      warn(error.message);
      return EXIT.badInput;
    }
    const { awsAdvice } = await import('./aws-advice.ts');
    const advice = awsAdvice(error);
    warn(advice ?? `eksbench: ${process.env.EKSBENCH_DEBUG ? (error as Error).stack : messageOf(error)}`);
    if (!advice && argv.includes('--json')) printJson({ error: messageOf(error) });
    return advice ? EXIT.badInput : EXIT.failed;
  }
}
