import type { V1Container } from '@kubernetes/client-node';
import { defaultEnv, literal, literalEnv, shellOf } from './text.ts';

const SSHD = '/usr/sbin/sshd';
/** In memory, and writable even where the root file system is not. */
const SAVED = '/dev/shm/.eksbench-env-$HOSTNAME';

/**
 * sshd starts each session with an empty environment, and mpirun passes on only what `-x` names. Open MPI's own
 * list of variables cannot be combined with `-x`, so the worker saves its container's environment and every
 * session loads it. That works for any MPI, and keeps secrets off command lines.
 */
const SAVE = `saved=${SAVED}; (umask 077; export -p >"$saved"); mkdir -p /run/sshd 2>/dev/null`;
const LOAD = `-o "ForceCommand=path=\\$PATH; . $saved; PATH=\\$PATH:\\$path; eval \\"\\$SSH_ORIGINAL_COMMAND\\""`;

/** Makes a worker that runs sshd hand its environment to the ranks. Any other container is left alone. */
export function passEnvThroughSshd(container: V1Container): void {
  const key = container.command?.length ? 'command' : 'args';
  const words = container[key] ?? [];
  if (/(^|\/)sshd$/.test(words[0] ?? '')) {
    container[key] = ['sh', '-c', literal(`${SAVE}; program=$1; shift; exec "$program" ${LOAD} "$@"`), 'sh', ...words];
  } else if (shellOf(container)) {
    const starts = /(?<=^|[;&\n]\s*|\bexec\s+)\S*\/sshd(?=\s|;|$)/;
    const adapt = (script: string): string =>
      script.includes(SAVED) || !starts.test(script)
        ? script
        : `${literal(SAVE)}\n${script.replace(starts, (program) => `${program} ${literal(LOAD)}`)}`;
    container.command &&= container.command.map(adapt);
    container.args &&= container.args.map(adapt);
  }
}

/** Sets up a config's MPI pods: a worker with no command of its own runs sshd. */
export function serveRanks(worker: V1Container, launcher: V1Container): void {
  // The operators mount the keys from a Secret, whose folder StrictModes finds too open.
  worker.command ??= [SSHD, '-De', '-o', 'StrictModes=no'];
  defaultEnv(launcher, literalEnv({ OMPI_ALLOW_RUN_AS_ROOT: '1', OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: '1' }));
}

/** The MPI operator starts sshd in a worker that has no command. Spelled out, it can be given the environment. */
export function spellOutSshd(worker: V1Container): void {
  if (!worker.command?.length && !worker.args?.length) worker.command = [SSHD, '-De'];
}
