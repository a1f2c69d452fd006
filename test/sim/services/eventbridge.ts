import { awsError } from '../aws/errors.ts';

const DELIVERY_MS = 500;

function matchesValue(rule, value) {
  if (typeof rule !== 'object' || rule === null) return rule === value;
  const [[operator, operand]] = Object.entries(rule);
  if (operator === 'exists') return operand === (value !== undefined);
  if (typeof value !== 'string') return false;
  const folded = operand['equals-ignore-case'];
  const [text, part] = folded ? [value.toLowerCase(), folded.toLowerCase()] : [value, operand];
  if (operator === 'prefix') return text.startsWith(part);
  if (operator === 'suffix') return text.endsWith(part);
  if (operator === 'anything-but') return ![operand].flat().some((other) => matchesValue(other, value));
  throw new Error(`The simulation has no event pattern operator ${operator}`);
}

export function matchesPattern(pattern, event) {
  return Object.entries(pattern).every(([field, rules]) =>
    Array.isArray(rules)
      ? rules.some((rule) => [event?.[field]].flat().some((value) => matchesValue(rule, value)))
      : matchesPattern(rules, event?.[field]),
  );
}

/** The default bus. */
export function eventBridgeService({ clock, region, account }) {
  const rules = new Set();
  let serial = 0;

  const bus = {
    /** What PutEvents was given. */
    sent: [],
    /** How many times an event reaches a rule's target: 0 loses it, 2 doubles it. */
    deliveries: (_event) => 1,
    /** Gives a function that removes the rule. */
    addRule(pattern, deliver) {
      const rule = { pattern, deliver };
      rules.add(rule);
      return () => rules.delete(rule);
    },
    emit(fields) {
      const id = `event-${++serial}`;
      for (const { pattern, deliver } of rules) {
        if (!matchesPattern(pattern, fields)) continue;
        const time = new Date(clock.now()).toISOString().replace(/\.\d+/, '');
        const event = { version: '0', id, account, region, time, resources: [], ...fields };
        const times = bus.deliveries(event);
        for (let nth = 1; nth <= times; nth++) clock.sleep(DELIVERY_MS * nth).then(() => deliver(event));
      }
      return id;
    },
    operations: {
      PutEvents({ Entries: entries }) {
        if (entries.length < 1 || entries.length > 10 || Buffer.byteLength(JSON.stringify(entries)) > 256 * 1024) {
          throw awsError('ValidationException', 'Give 1 to 10 entries, of at most 256 KB', 400);
        }
        const results = entries.map(({ Source, DetailType, Detail }) => {
          if (!Source || !DetailType || !Detail || Source.startsWith('aws.')) return { ErrorCode: 'InvalidArgument' };
          bus.sent.push({ source: Source, 'detail-type': DetailType, detail: JSON.parse(Detail) });
          return { EventId: bus.emit(bus.sent.at(-1)) };
        });
        return { Entries: results, FailedEntryCount: results.filter((result) => result.ErrorCode).length };
      },
    },
  };
  return bus;
}
