import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

/** Every process of a trial inherits these, so they find even one that has left its process group. */
export const RUN_VARIABLE = 'EKSBENCH_RUN_ID';
export const TRIAL_VARIABLE = 'EKSBENCH_TRIAL_ID';

const linux = process.platform === 'linux';

/** Empty for a process that has gone, or is another user's. */
function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return '';
  }
}

function ps(...args: string[]): string {
  try {
    return execFileSync('ps', args, { encoding: 'latin1', maxBuffer: 256 * 1024 * 1024 });
  } catch (error) {
    // ps exits 1 when no process matches.
    if ((error as { status?: number }).status === 1) return '';
    throw error;
  }
}

/** The live processes of a run, or of one of its trials. */
export function processesOf(runId: string, trialId?: string): number[] {
  const marks = [`${RUN_VARIABLE}=${runId}`, ...(trialId ? [`${TRIAL_VARIABLE}=${trialId}`] : [])];
  const listed: [number, string[]][] = linux
    ? readdirSync('/proc')
        .map(Number)
        .filter(Boolean)
        .map((pid) => [pid, readProc(pid, 'environ').split('\0')])
    : ps('axeww', '-o', 'pid=,command=')
        .split('\n')
        .map((line) => [Number.parseInt(line, 10), line.split(' ')]);
  return listed
    .filter(([pid, words]) => pid !== process.pid && marks.every((mark) => words.includes(mark)))
    .map(([pid]) => pid);
}

/** Tells a process from a later one with the same id. Undefined once it has ended. */
export function birthOf(pid: number): string | undefined {
  const stat = linux ? readProc(pid, 'stat') : ps('-o', 'stat=,lstart=', '-p', String(pid));
  const [state, ...fields] = stat
    .slice(stat.lastIndexOf(')') + 1)
    .trim()
    .split(/\s+/);
  if (!state || state.startsWith('Z')) return undefined;
  return linux ? fields[18] : fields.join(' ');
}

/** A negative id is a process group. One that has gone is no error. */
export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if (!['ESRCH', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
  }
}
