const OPERATORS = {
  In: (value, values) => values.includes(value),
  NotIn: (value, values) => !values.includes(value),
  Exists: (value) => value !== undefined,
  DoesNotExist: (value) => value === undefined,
};

export const meets = ({ operator, values }, value) => OPERATORS[operator](value, values);

function parse(text = '') {
  return (text.match(/[^,(]+(\([^)]*\))?/g) ?? []).map((term) => {
    const [, not, key, operator, operand] = /^\s*(!?)([^\s=!]+)\s*(==?|!=|in\b|notin\b)?\s*\(?([^)]*)/.exec(term);
    const values = operand.split(',').map((value) => value.trim());
    if (!operator) return { key, operator: not ? 'DoesNotExist' : 'Exists' };
    return { key, values, operator: operator === '!=' || operator === 'notin' ? 'NotIn' : 'In' };
  });
}

/** A test of an object for a request's namespace, label selector and field selector. */
export function selectorOf({ namespace, labelSelector, fieldSelector }) {
  const [labels, fields] = [parse(labelSelector), parse(fieldSelector)];
  const field = (object, path) => path.split('.').reduce((value, key) => value?.[key], object) ?? '';
  return (object) =>
    (!namespace || !object.metadata.namespace || object.metadata.namespace === namespace) &&
    labels.every((term) => meets(term, object.metadata.labels?.[term.key])) &&
    fields.every((term) => meets(term, field(object, term.key)));
}

/** A LabelSelector, or a node selector's term. */
export function matchesLabels({ matchLabels = {}, matchExpressions = [] }, labels = {}) {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every((term) => meets(term, labels[term.key]))
  );
}
