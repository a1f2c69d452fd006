/** A failure as the States Language sees it: `name` is its Error, and `message` its Cause. */
export class StatesError extends Error {
  constructor(name: string, cause: string) {
    super(cause);
    this.name = name;
  }
}

/** What Step Functions makes of an error that a Lambda function throws. */
export function lambdaFailure(error: unknown): StatesError {
  const { name, message } = error instanceof Error ? error : new Error(String(error));
  return new StatesError(name, JSON.stringify({ errorType: name, errorMessage: message }));
}

export function matches(errorEquals: string[], { name }: StatesError): boolean {
  if (name === 'States.Runtime') return false;
  if (errorEquals.includes(name)) return true;
  if (name === 'States.DataLimitExceeded') return false;
  return errorEquals.includes('States.ALL') || (errorEquals.includes('States.TaskFailed') && name !== 'States.Timeout');
}
