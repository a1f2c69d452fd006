import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Masker, maskText, needlesOf } from '../../lib/secrets/mask.ts';

const SECRET = 'hf_s3cr3t/value+with "odd" signs?';
const base64 = (text) => Buffer.from(text).toString('base64');

test.each([
  ['as it is', SECRET],
  ['in base64', base64(SECRET)],
  ['in base64 after echo', base64(`${SECRET}\n`)],
  ['URL-encoded', encodeURIComponent(SECRET)],
  ['form-encoded', new URLSearchParams({ a: SECRET }).toString().slice(2)],
  ['in a JSON string', JSON.stringify(SECRET).slice(1, -1)],
])('masks a value %s', (_, form) => {
  expect(maskText(`before ${form} after`, [SECRET])).toBe('before *** after');
});

test.each(['u:', 'me:', 'bob:'])('masks a value inside the base64 of %sVALUE', (user) => {
  expect(maskText(base64(user + SECRET), [SECRET]).replace('***', '').length).toBeLessThan(12);
});

test('masks each line of a key, and of its wrapped base64, but not a lone brace', () => {
  const key = `{\n  "private": "${'abcdefghij'.repeat(10)}"\n}`;
  expect(maskText(key.replaceAll('\n', '\r\n'), [key])).toBe('{\r\n  ***\r\n}');
  expect(maskText(base64(key).replace(/.{76}/g, '$&\n'), [key])).toMatch(/^[*\n=]+$/);
});

test('masks overlapping values whole, and ignores an empty one', () => {
  expect(maskText('xx abcdef xx', ['abcd', 'cdef', ''])).toBe('xx *** xx');
});

test('gives the same bytes wherever the chunks are cut', () => {
  const values = ['abab', SECRET];
  const text = fc.array(fc.constantFrom('a', 'b', 'é', '\n', 'hf_', SECRET, base64(SECRET)), { maxLength: 30 });
  const property = fc.property(text, fc.integer({ min: 1, max: 20 }), (pieces, size) => {
    const bytes = Buffer.from(pieces.join(''));
    const masker = new Masker(needlesOf(values));
    const out = [];
    for (let at = 0; at < bytes.length; at += size) out.push(masker.write(bytes.subarray(at, at + size)));
    const masked = Buffer.concat([...out, masker.flush()]).toString();
    expect(masked).toBe(maskText(bytes.toString(), values));
    expect(masked).not.toMatch(/abab|s3cr3t/);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
