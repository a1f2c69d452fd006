import pMap from 'p-map';
import type { Leftover } from '../../../results/record.ts';
import { tolerate } from '../../../runtime/aws-errors.ts';
import { messageOf } from '../../../runtime/errors.ts';

/** Something that a listing found. */
export interface Found {
  id: string;
  /** Why it is still there. */
  detail?: string;
  /** Absent while it cannot be deleted, or is on its way out. */
  remove?(): Promise<unknown>;
}

/** One look at what a run holds. Whatever it finds is a leftover, even if deleted: only the next look proves that. */
export class Pass {
  readonly leftovers: Leftover[] = [];

  /** Gives undefined for a failure, which becomes a leftover so that it is never taken for an empty answer. */
  async attempt<Result>(type: string, id: string, work: Promise<Result>): Promise<Result | undefined> {
    try {
      return await work;
    } catch (error) {
      this.leftovers.push({ type, id, detail: messageOf(error) });
      return undefined;
    }
  }

  /** Removes what the listings find. True if all of them answered and found nothing. */
  async clear(type: string, listings: Promise<Found[]>[]): Promise<boolean> {
    const answers = await Promise.all(listings.map((listing) => this.attempt('listing', type, listing)));
    const found = new Map(answers.flatMap((answer) => answer ?? []).map((item) => [item.id, item]));
    await pMap(found.values(), (item) => this.remove(type, item), { concurrency: 8 });
    return found.size === 0 && !answers.includes(undefined);
  }

  private async remove(type: string, { id, detail, remove }: Found): Promise<void> {
    const leftover: Leftover = { type, id, detail };
    this.leftovers.push(leftover);
    try {
      if (remove) await tolerate(remove(), 'missing');
    } catch (error) {
      leftover.detail = messageOf(error);
    }
  }
}

/** Takes each step although an earlier one failed, and then throws the first failure. */
export async function despiteErrors(...steps: (() => Promise<unknown>)[]): Promise<void> {
  const errors: unknown[] = [];
  for (const step of steps) await step().catch((error: unknown) => errors.push(error));
  if (errors.length > 0) throw errors[0];
}
