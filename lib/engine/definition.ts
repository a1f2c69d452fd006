/** The part of the Amazon States Language that the interpreter implements. */
export interface Definition {
  StartAt: string;
  States: Record<string, State>;
  Comment?: string;
}

export interface Retrier {
  ErrorEquals: string[];
  IntervalSeconds?: number;
  MaxAttempts?: number;
  BackoffRate?: number;
  MaxDelaySeconds?: number;
  JitterStrategy?: 'FULL' | 'NONE';
}

export interface Catcher {
  ErrorEquals: string[];
  ResultPath?: string | null;
  Next: string;
}

export interface Rule {
  Variable: string;
  StringEquals?: string;
  NumericGreaterThan?: number;
  IsPresent?: boolean;
  Next: string;
}

interface Work {
  Next?: string;
  End?: true;
  ResultPath?: string | null;
  OutputPath?: string;
  Retry?: Retrier[];
  Catch?: Catcher[];
}

export type TaskState = Work & { Type: 'Task'; Resource: string; Parameters: Record<string, unknown> };
export type ParallelState = Work & { Type: 'Parallel'; Branches: Definition[] };
export type MapState = Work & { Type: 'Map'; ItemsPath: string; MaxConcurrency: number; ItemProcessor: Definition };
export type WorkState = TaskState | ParallelState | MapState;

export type State =
  | WorkState
  | { Type: 'Choice'; Choices: Rule[]; Default: string }
  | { Type: 'Wait'; SecondsPath: string; Next: string }
  | { Type: 'Succeed' }
  | { Type: 'Fail'; ErrorPath: string; CausePath: string };

const WORK = ['Next', 'End', 'ResultPath', 'OutputPath', 'Retry', 'Catch'];
const STATE_FIELDS: Record<string, string[]> = {
  Task: [...WORK, 'Resource', 'Parameters'],
  Parallel: [...WORK, 'Branches'],
  Map: [...WORK, 'ItemsPath', 'MaxConcurrency', 'ItemProcessor'],
  Choice: ['Choices', 'Default'],
  Wait: ['SecondsPath', 'Next'],
  Succeed: [],
  Fail: ['ErrorPath', 'CausePath'],
};
const RETRIER_FIELDS = ['IntervalSeconds', 'MaxAttempts', 'BackoffRate', 'MaxDelaySeconds', 'JitterStrategy'];
const RULE_FIELDS = ['Variable', 'StringEquals', 'NumericGreaterThan', 'IsPresent', 'Next'];

function allow(where: string, value: object, fields: string[]): void {
  const unknown = Object.keys(value).filter((field) => field !== 'Comment' && !fields.includes(field));
  if (unknown.length > 0) throw new Error(`${where}: the interpreter does not implement ${unknown.join(', ')}`);
}

/** Refuses whatever the interpreter would otherwise ignore, so that it cannot drift from Step Functions unseen. */
export function checkDefinition(definition: Definition, extraFields: string[] = []): void {
  allow('the definition', definition, ['StartAt', 'States', ...extraFields]);
  for (const [name, state] of Object.entries(definition.States)) {
    const fields = STATE_FIELDS[state.Type];
    if (!fields) throw new Error(`${name}: the interpreter does not implement ${state.Type} states`);
    allow(name, state, ['Type', ...fields]);
    if (state.Type === 'Choice') for (const rule of state.Choices) allow(name, rule, RULE_FIELDS);
    if (state.Type === 'Parallel') for (const branch of state.Branches) checkDefinition(branch);
    if (state.Type === 'Map') checkDefinition(state.ItemProcessor, ['ProcessorConfig']);
    const { Retry = [], Catch = [] } = state as Work;
    for (const retrier of Retry) allow(name, retrier, ['ErrorEquals', ...RETRIER_FIELDS]);
    for (const catcher of Catch) allow(name, catcher, ['ErrorEquals', 'ResultPath', 'Next']);
  }
}
