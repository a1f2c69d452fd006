import type { Check } from '../../../results/record.ts';
import { InputError, messageOf, PermanentError } from '../../../runtime/errors.ts';

/** What a check found, for the user and for the plan. */
export interface Finding<Value = undefined> {
  detail: string;
  value?: Value;
}

/** Gathers checks, so that one problem hides no other. */
export class Checklist {
  private readonly made: Check[] = [];

  /** By name and detail, since checks end in any order. */
  get checks(): Check[] {
    return this.made.toSorted((a, b) => a.name.localeCompare(b.name) || a.detail.localeCompare(b.detail));
  }

  /** A PermanentError or InputError fails the check. Any other error means that it could not be made. */
  async run<Value>(name: string, check: () => Promise<Finding<Value>> | Finding<Value>): Promise<Value | undefined> {
    try {
      const { detail, value } = await check();
      this.made.push({ name, status: 'passed', detail });
      return value;
    } catch (error) {
      const failed = error instanceof PermanentError || error instanceof InputError;
      this.made.push({ name, status: failed ? 'failed' : 'not-made', detail: messageOf(error) });
      return undefined;
    }
  }
}

export function refuse(why: string): never {
  throw new PermanentError(why);
}
