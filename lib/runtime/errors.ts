/** The user's input is wrong and nothing was started: exit code 2. The message is shown as it is. */
export class InputError extends Error {
  override name = 'InputError';
}

/** Trying again cannot help. The state machine retries every other error of a step. */
export class PermanentError extends Error {
  override name = 'PermanentError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || error.name : String(error);
}
