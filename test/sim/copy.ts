/** What survives a trip over the wire: a deep copy without undefined fields. Dates, bytes and streams pass as they are. */
export function copy(value) {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copy);
  const prototype = Object.getPrototypeOf(value);
  if (prototype !== Object.prototype && prototype !== null) return value;
  const result = { ...value };
  for (const key in result) {
    const field = result[key];
    if (field === undefined) delete result[key];
    else if (typeof field === 'object') result[key] = copy(field);
  }
  return result;
}
