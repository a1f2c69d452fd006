export const RUNS = 'runs/';
/** One marker for each run that a sweep must still look at. */
export const ACTIVE = 'active/';

export const runKey = (runId: string, file: string): string => `${RUNS}${runId}/${file}`;
export const stateKey = (runId: string, file: string): string => runKey(runId, `state/${file}`);
export const trialKey = (runId: string, trialId: string, file: string): string =>
  runKey(runId, `trials/${trialId}/${file}`);
export const activeKey = (runId: string): string => `${ACTIVE}${runId}`;
/** All of a run's `source`, as one gzipped tar of the working directory. */
export const sourceKey = (runId: string): string => stateKey(runId, 'source.tar.gz');
