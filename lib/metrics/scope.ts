import type { Scope } from './spec.ts';

/** As in `tok/s/GPU`, `images per device` and `tokens_per_gpu_per_sec`, but not `train/gpu_speed`. */
const SCOPE = /(?: ?\/ ?(?![a-z]+_)|(?:^|[ _])per[ _])(gpu|device|replica)(?![a-z])/i;

/** What a metric's name or unit says that it covers. */
export function scopeIn(text: string): Scope | undefined {
  const word = SCOPE.exec(text)?.[1]?.toLowerCase();
  return word === undefined ? undefined : word === 'replica' ? 'replica' : 'gpu';
}

export function withoutScope(text: string): string {
  return text.replace(SCOPE, '');
}
