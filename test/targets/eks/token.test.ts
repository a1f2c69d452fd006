import { createHash, createHmac } from 'node:crypto';
import { expect, it } from 'vitest';
import { awsClients } from '../../../lib/runtime/aws.ts';
import { tokenSource } from '../../../lib/targets/eks/token.ts';

const credentials = { accessKeyId: 'EXAMPLE', secretAccessKey: 'secret', sessionToken: 'a+b/c==' };

function setUp() {
  const clock = { time: Date.parse('2027-01-02T03:04:05Z'), now: () => clock.time };
  const env = { EKSBENCH_DEPLOYMENT: JSON.stringify({ region: 'eu-west-1', partition: 'aws' }) };
  return { clock, token: tokenSource({ clock, env, aws: awsClients({ region: 'eu-west-1', credentials }) }, 'bench') };
}

const urlOf = (token) => new URL(Buffer.from(token.slice('k8s-aws-v1.'.length), 'base64url').toString());
const sha256 = (text) => createHash('sha256').update(text).digest('hex');

it('is a presigned GetCallerIdentity with only the parameters that the authenticator allows', async () => {
  const token = await setUp().token();
  expect(token).toMatch(/^k8s-aws-v1\.[\w-]+$/);
  const url = urlOf(token);
  expect(url.origin + url.pathname).toBe('https://sts.eu-west-1.amazonaws.com/');
  expect(Object.fromEntries(url.searchParams)).toEqual({
    Action: 'GetCallerIdentity',
    Version: '2011-06-15',
    'X-Amz-Algorithm': 'AWS4-HMAC-SHA256',
    'X-Amz-Credential': 'EXAMPLE/20270102/eu-west-1/sts/aws4_request',
    'X-Amz-Date': '20270102T030405Z',
    'X-Amz-Expires': '60',
    'X-Amz-Security-Token': 'a+b/c==',
    'X-Amz-SignedHeaders': 'host;x-k8s-aws-id',
    'X-Amz-Signature': expect.any(String),
  });
});

it("signs the cluster's name", async () => {
  const { searchParams: query, host } = urlOf(await setUp().token());
  const signature = query.get('X-Amz-Signature');
  query.delete('X-Amz-Signature');
  query.sort();
  const request = ['GET', '/', query, `host:${host}`, 'x-k8s-aws-id:bench', '', 'host;x-k8s-aws-id', sha256('')];
  const scope = ['20270102', 'eu-west-1', 'sts', 'aws4_request'];
  const text = ['AWS4-HMAC-SHA256', '20270102T030405Z', scope.join('/'), sha256(request.join('\n'))].join('\n');
  const expected = [...scope, text].reduce(
    (key, part) => createHmac('sha256', key).update(part).digest(),
    'AWS4secret',
  );
  expect(signature).toBe(expected.toString('hex'));
});

it('is renewed long before it expires', async () => {
  const { clock, token } = setUp();
  const first = await token();
  clock.time += 30_000;
  expect(await token()).toBe(first);
  clock.time += 600_000;
  expect(urlOf(await token()).searchParams.get('X-Amz-Date')).toBe('20270102T031435Z');
});
