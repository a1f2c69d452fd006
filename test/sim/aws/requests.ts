import { awsError, notImplemented } from './errors.ts';

export const tagList = (tags) => Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
export const tagMap = (list = []) => Object.fromEntries(list.map(({ Key, Value }) => [Key, Value ?? '']));

/** The limits that every service puts on a caller's tags. */
export function checkTags(tags = {}, errorName) {
  if (Object.keys(tags).length > 50) throw awsError(errorName, 'A resource can have at most 50 tags');
  for (const [key, value] of Object.entries(tags)) {
    if (/^aws:/i.test(key)) throw awsError(errorName, `Tag keys starting with 'aws:' are reserved: ${key}`);
    if (!key || key.length > 128 || value.length > 256) throw awsError(errorName, `Tag ${key} has an invalid length`);
  }
  return { ...tags };
}

/**
 * One page, and the token for the next. A service may return fewer items than were asked for, so `pageSize` applies
 * to every listing. The token names the last item, so deleting while paging skips nothing.
 */
export function page(aws, items, token, limit) {
  const after = token == null ? -1 : Number(/^page-(\d+)$/.exec(token)?.[1]);
  if (Number.isNaN(after)) throw awsError('InvalidNextToken', `The token '${token}' is invalid`);
  const rest = items.map((item, index) => [item.serial ?? index, item]).filter(([serial]) => serial > after);
  const taken = rest.slice(0, Math.min(limit ?? Infinity, aws.settings.pageSize));
  return [taken.map(([, item]) => item), taken.length < rest.length ? `page-${taken.at(-1)[0]}` : undefined];
}

function matcher(value) {
  if (!/[*?]/.test(value)) return (text) => text === value;
  const source = value.replace(/[.+^${}()|[\]\\]/g, '\\$&').replaceAll('*', '.*');
  const pattern = new RegExp(`^${source.replaceAll('?', '.')}$`);
  return (text) => pattern.test(text);
}

/** EC2's filters: all must match, each by any of its values. `fields` reads what each filter name compares. */
export function filterBy(aws, filters = [], fields, what) {
  const tests = filters.map(({ Name, Values = [] }) => {
    let read = fields[Name];
    if (Name.startsWith('tag:')) read = (record) => record.tags[Name.slice(4)];
    if (Name === 'tag-key') read = (record) => Object.keys(record.tags);
    if (!read) throw notImplemented(aws, `the filter ${Name} of ${what}`);
    // What AWS does with no values is undocumented, and it has been seen to match everything.
    if (!Values.length) throw notImplemented(aws, `the filter ${Name} of ${what} with no values`);
    if (Values.length > 200) throw awsError('FilterLimitExceeded', 'At most 200 filter values can be given');
    const matchers = Values.map(matcher);
    return (record) => [read(record)].flat().some((found) => found != null && matchers.some((is) => is(`${found}`)));
  });
  return (record) => tests.every((test) => test(record));
}

/** A repeated token gets the first answer and creates nothing, also when the resource has been deleted since. */
export function once(aws, operation, token, input, mismatchName, create) {
  if (token === undefined) return create();
  const key = `${operation} ${token}`;
  const request = JSON.stringify(input);
  const earlier = aws.tokens.get(key);
  if (earlier && earlier.expiresAt > aws.clock.now()) {
    if (earlier.request === request) return earlier.answer;
    throw awsError(mismatchName, `The token ${token} was used before with different parameters`);
  }
  const answer = create();
  aws.tokens.set(key, { request, answer, expiresAt: aws.clock.now() + 86_400_000 });
  return answer;
}

/**
 * The references of FSx and EFS list what makes a deletion fail, and being created is not among it. Neither promises
 * that it succeeds then, so `refuseEarlyDeletes` gives the other answer.
 */
export function refuseIfCreating(aws, { id, state }) {
  if (aws.settings.refuseEarlyDeletes && state.toLowerCase() === 'creating')
    throw awsError('BadRequest', `${id} cannot be deleted while it is being created`);
}
