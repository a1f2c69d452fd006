/** A step has one name across its state, its Lambda, its file here and its test. */
export const STEP_NAMES = [
  'plan',
  'create-cluster',
  'start-system-node',
  'install-addons',
  'create-storage',
  'stage-dataset',
  'start-nodes',
  'launch-job',
  'poll-status',
  'copy-results',
  'release-nodes',
  'record-failure',
  'publish-results',
  'clear-cluster',
  'teardown',
  'finish',
] as const;

export type StepName = (typeof STEP_NAMES)[number];
