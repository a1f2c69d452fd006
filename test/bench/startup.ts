import { join } from 'node:path';
import { CLI, node, ROOT, row, timeInTurn } from './timing.ts';

export function measure() {
  const commands = [
    ['-e', '0'],
    [CLI, '--help'],
    [CLI, 'plan', join(ROOT, 'examples/local-training/eksbench.yaml')],
  ];
  const [bare, help, plan] = timeInTurn(
    commands.map((args) => () => node(args)),
    21,
  );
  return [row('--help', help, 'node -e 0', bare), row('plan of a small config', plan, 'node -e 0', bare)];
}
