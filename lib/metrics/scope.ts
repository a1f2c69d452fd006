import type { Scope } from './spec.ts';

/** As in `tok/s/GPU`, `images per device` and `tokens_per_gpu_per_sec`, but not `train/gpu_speed`. */
const SCOPE = /(?: ?\/ ?(?![a-z]+_)|(?:^|[ _])per[ _])(gpu|device|replica)(?![a-z])/i;

/** What a metric's name or unit says that it covers. */
export function scopeIn(text: string): Scope | undefined {
  const word = SCOPE.exec(text)?.[1]?.toLowerCase();
  return word === undefined ? undefined : word === 'replica' ? 'replica' : 'gpu';
}

/** `per`, unless that is the default and the unit or the name says otherwise. */
export function scopeOf({ name, unit, per }: { name: string; unit: string; per: Scope }): Scope {
  return per === 'job' ? (scopeIn(unit) ?? scopeIn(name) ?? per) : per;
}

export function withoutScope(text: string): string {
  return text.replace(SCOPE, '');
}
