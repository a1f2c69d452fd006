import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { signal } from './processes.ts';

/**
 * Runs "$@" with both outputs on one real pipe, which keeps their order and lets `> /dev/stderr` work (Node's own pipes
 * are sockets), and reports its exit code on descriptor 3. A second process waits on the CLI's end of standard input,
 * and kills the whole group should the CLI die. Only the command heeds SIGTERM, which may come before cat has started.
 */
const SUPERVISOR = `trap '' TERM; exec 4<&0 </dev/null
(read -r _ <&4; kill -s KILL 0) >/dev/null 2>&1 3>&- &
{ (trap - TERM; exec "$@" 2>&1 3>&- 4<&-); echo $? >&3; } 2>/dev/null | cat`;

const GRACE_MS = 2000;
const UNREAD_BYTES = 4 * 1024 * 1024;

export interface Started {
  /** The command's exit code. */
  exited: Promise<number>;
  /** Ends whatever still runs, and resolves when all of the output has been written. */
  end(): Promise<void>;
}

export function describeExit(code: number): string {
  const name = Object.entries(constants.signals).find(([, number]) => number === code - 128)?.[0];
  return `exit code ${code}${name ? ` (${name})` : code === 127 ? ' (command not found)' : ''}`;
}

/** Starts a command in a process group of its own, so that Ctrl-C reaches the CLI alone. */
export function start(
  command: string | string[],
  options: { cwd: string; env: NodeJS.ProcessEnv },
  write: (bytes: Buffer) => Promise<void>,
): Started {
  const words = typeof command === 'string' ? ['/bin/sh', '-c', command] : command;
  const child = spawn('/bin/sh', ['-c', SUPERVISOR, 'eksbench', ...words], {
    ...options,
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore', 'pipe'],
  });
  const output = child.stdout as Readable;
  const report = child.stdio[3] as Readable;
  const exited = new Promise<number>((resolve, reject) => {
    report.once('data', (text) => resolve(Number.parseInt(String(text), 10)));
    report.once('close', () => resolve(128 + constants.signals.SIGKILL));
    child.once('error', reject);
  });
  const drained = once(output, 'close');

  // Once the end is near, the rest is read without pause, so that the grace period cannot cut off a slow reader.
  let ending: Promise<void> | undefined;
  let written = Promise.resolve();
  let unread = 0;
  output.on('data', (bytes: Buffer) => {
    unread += bytes.length;
    if (unread > UNREAD_BYTES && !ending) output.pause();
    written = written
      .then(() => write(bytes))
      .finally(() => {
        unread -= bytes.length;
        if (unread <= UNREAD_BYTES) output.resume();
      });
    written.catch(() => {});
  });

  const end = async (): Promise<void> => {
    if (child.pid === undefined) return;
    const group = -child.pid;
    signal(group, 'SIGTERM');
    output.resume();
    const force = setTimeout(() => signal(group, 'SIGKILL'), GRACE_MS);
    await drained;
    clearTimeout(force);
    signal(group, 'SIGKILL');
    child.stdin?.destroy();
    await written;
  };
  return { exited, end: () => (ending ??= end()) };
}
