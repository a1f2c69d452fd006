import { LIMITS } from './limits.ts';
import type { Place } from './problems.ts';
import { show } from './secrecy.ts';
import { choices } from './suggest.ts';
import { isMapping, isScalar, type Mapping, mapLeaves, valueAt } from './values.ts';

/** Stands for a value whose expression was reported, so that it is not reported again. */
export const UNRESOLVED = Symbol('unresolved');

/** How `import` and the starters mark a value that only the user knows: `<FILL IN: what>`. */
export const FILL_IN = '<FILL IN: ';

export const LITERAL = "'${{'";
const EXPRESSION = /\$\{\{( *'\$\{\{' *|[^{}]*)\}\}|\$\{\{/g;
const WHOLE = /^\$\{\{([^{}]*)\}\}$/;
const BYTES_PER_VALUE = 16;

/** Bounds what a small file can grow into. */
export class Budget {
  private left: number = LIMITS.expandedBytes;

  spend(bytes: number, place: Place): void {
    this.left -= bytes + BYTES_PER_VALUE;
    if (this.left >= 0) return;
    place.refuse(
      `with all values filled in, the cases are larger than ${LIMITS.expandedBytes / 2 ** 20} MiB, which is the limit`,
    );
  }
}

function evaluate(source: string | undefined, scope: Mapping, place: Place): unknown {
  const expression = source?.trim();
  if (expression === LITERAL) return '${{';
  if (expression === undefined)
    return place.report(`a \${{ is not closed by }}. For the characters themselves, write \${{ ${LITERAL} }}.`);
  const keys = expression.split('.');
  if (keys[0] === 'secrets') {
    return place.report(
      "a secret is never written into a config. List it under the experiment's `secrets`, and read it as $NAME.",
    );
  }
  let value: unknown = scope;
  for (const key of keys) {
    const next = valueAt(value, [key]);
    if (next === undefined) {
      const known = isMapping(value) ? Object.keys(value) : [];
      return place.report(
        `${show(key)} in ${show(`\${{ ${expression} }}`)} is not defined here. ${choices(key, known)}`,
      );
    }
    value = next;
  }
  return value === null
    ? place.report(`${show(expression)} has no value. Give it one, for a parameter with --set.`)
    : value;
}

/** Replaces each `${{ … }}` in the values, never in the keys, and never in what it has put in. */
export function substitute(input: unknown, scope: Mapping, top: Place, budget: Budget): unknown {
  return mapLeaves(input, (leaf, path) => {
    budget.spend(String(path.at(-1)).length + (typeof leaf === 'string' ? leaf.length : 0), top);
    if (typeof leaf === 'string' && leaf.startsWith(FILL_IN)) {
      top.at(...path).report(`is yours to fill in: ${show(leaf.slice(FILL_IN.length, -1))}.`);
      return UNRESOLVED;
    }
    if (typeof leaf !== 'string' || !leaf.includes('${{')) return leaf;
    const place = top.at(...path);
    const whole = WHOLE.exec(leaf);
    if (whole) {
      const value = evaluate(whole[1], scope, place);
      return value === undefined ? UNRESOLVED : paidCopy(value, place, budget);
    }
    let resolved = true;
    const text = leaf.replace(EXPRESSION, (_, source: string | undefined) => {
      const value = resolved ? evaluate(source, scope, place) : undefined;
      const scalar = isMapping(value) ? value.name : value;
      if (value !== undefined && !isScalar(scalar))
        place.report(`${show(source?.trim())} is ${show(value)}, and cannot be part of a text.`);
      resolved &&= isScalar(scalar);
      if (!resolved) return '';
      budget.spend(String(scalar).length, place);
      return String(scalar);
    });
    return resolved ? text : UNRESOLVED;
  });
}

function paidCopy(value: unknown, place: Place, budget: Budget): unknown {
  return mapLeaves(value, (leaf) => {
    budget.spend(String(leaf).length, place);
    return leaf;
  });
}
