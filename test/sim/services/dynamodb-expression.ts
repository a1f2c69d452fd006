import { awsError } from '../aws/errors.ts';

export const invalid = (message) => awsError('ValidationException', message, 400);

/** Those of DynamoDB's reserved words that are likely as attribute names. */
const RESERVED = /^(name|status|key|value|data|time|timestamp|type|trigger|case|size|count|item|ttl|order|index)$/i;

const COMPARISONS = {
  '=': (a, b) => a === b,
  '<>': (a, b) => a !== b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
};

export const scalarOf = (attribute) =>
  attribute?.N === undefined ? attribute && Object.values(attribute)[0] : Number(attribute.N);

/** DynamoDB refuses a placeholder that no expression uses. */
export function checkPlaceholders(input) {
  const expressions = Object.entries(input).filter(([field]) => field.endsWith('Expression'));
  const used = new Set(expressions.flatMap(([, text]) => text.match(/[#:]\w+/g) ?? []));
  const given = Object.keys({ ...input.ExpressionAttributeNames, ...input.ExpressionAttributeValues });
  const odd = [...given.filter((name) => !used.has(name)), ...[...used].filter((name) => !given.includes(name))];
  if (odd.length > 0) throw invalid(`Unused or undefined in expressions: ${odd}`);
}

export function attributeName(token, input) {
  if (RESERVED.test(token)) throw invalid(`Attribute name is a reserved keyword; reserved keyword: ${token}`);
  return input.ExpressionAttributeNames?.[token] ?? token;
}

/** A condition expression as a test of an item. */
export function compile(text, input) {
  const tokens = text.match(/[#:]?\w+|<>|<=|>=|\S/g);
  const take = (word) => tokens[0]?.toUpperCase() === word && tokens.shift();

  function operand() {
    const token = tokens.shift();
    if (token.startsWith(':')) return () => scalarOf(input.ExpressionAttributeValues[token]);
    const name = attributeName(token, input);
    return (item) => scalarOf(item?.[name]);
  }

  function call(name) {
    take('(');
    const [subject, argument] = [operand(), take(',') && operand()];
    take(')');
    if (name === 'attribute_exists') return (item) => subject(item) !== undefined;
    if (name === 'attribute_not_exists') return (item) => subject(item) === undefined;
    if (name === 'begins_with') return (item) => subject(item)?.startsWith(argument(item)) ?? false;
    throw invalid(`Invalid function name: ${name}`);
  }

  function term() {
    if (take('(')) {
      const inner = either();
      take(')');
      return inner;
    }
    if (tokens[1] === '(') return call(tokens.shift());
    const left = operand();
    if (take('BETWEEN')) {
      const [low, high] = [operand(), take('AND') && operand()];
      if (low() > high()) throw invalid('BETWEEN requires the upper bound to be at least the lower bound');
      return (item) => left(item) >= low(item) && left(item) <= high(item);
    }
    const [comparison, right] = [COMPARISONS[tokens.shift()], operand()];
    return (item) => comparison(left(item), right(item));
  }

  function both() {
    const terms = [term()];
    while (take('AND')) terms.push(term());
    return (item) => terms.every((test) => test(item));
  }

  function either() {
    const terms = [both()];
    while (take('OR')) terms.push(both());
    return (item) => terms.some((test) => test(item));
  }

  const test = either();
  if (tokens.length > 0) throw invalid(`Syntax error; token: "${tokens[0]}"`);
  return test;
}
