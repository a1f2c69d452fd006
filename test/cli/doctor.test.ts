import { execFile } from 'node:child_process';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';

const CLI = join(import.meta.dirname, '../../dist/cli/eksbench.js');
const KEYS = { AWS_ACCESS_KEY_ID: 'a', AWS_SECRET_ACCESS_KEY: 'b', AWS_REGION: 'us-east-2' };
const refusal = (code) => `<ErrorResponse><Error><Code>${code}</Code><Message>no</Message></Error></ErrorResponse>`;
const IDENTITY =
  '<GetCallerIdentityResponse><GetCallerIdentityResult><Arn>arn:aws:iam::111122223333:user/me</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>';

/** An account with no stack, on loopback. */
async function account({ vcpus = {}, identity = [200, IDENTITY] } = {}) {
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const answers = [
      [body.includes('GetCallerIdentity'), () => identity],
      [
        body.includes('QuotaCode'),
        () => [200, JSON.stringify({ Quota: { Value: vcpus[JSON.parse(body).QuotaCode] ?? 0 } })],
      ],
      [request.url.includes('account-settings'), () => [200, '{"AccountLimit":{"UnreservedConcurrentExecutions":10}}']],
      [true, () => [400, refusal('ValidationError')]],
    ];
    const [status, answer] = answers.find(([matches]) => matches)[1]();
    response.writeHead(status).end(answer);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  return { AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}` };
}

function doctor(given, ...args) {
  const { AWS_EC2_METADATA_DISABLED, AWS_CONFIG_FILE, AWS_SHARED_CREDENTIALS_FILE } = process.env;
  const env = {
    AWS_EC2_METADATA_DISABLED,
    AWS_CONFIG_FILE,
    AWS_SHARED_CREDENTIALS_FILE,
    KUBECONFIG: '/dev/null',
    ...given,
  };
  return new Promise((resolve) => {
    execFile(process.execPath, [CLI, 'doctor', ...args], { env }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr, lines: stdout.trim().split('\n') }),
    );
  });
}

it('says in one line each how to get credentials, a region and a kubeconfig', async () => {
  expect(await doctor(await account())).toMatchObject({
    code: 1,
    stderr: '',
    lines: [
      expect.stringMatching(/^FAILED +credentials .*aws sso login/),
      expect.stringMatching(/^FAILED +region .*AWS_REGION/),
      expect.stringMatching(/^skipped +kubeconfig .*only target kubernetes/),
    ],
  });
});

it('tells expired credentials from missing ones', async () => {
  const { lines } = await doctor({ ...KEYS, ...(await account({ identity: [403, refusal('ExpiredToken')] })) });
  expect(lines[0]).toMatch(/^FAILED +credentials .*expired/);
});

it('names a missing stack and the quota to raise in a new account', async () => {
  const { code, stdout } = await doctor({ ...KEYS, ...(await account()) }, '--stack', 'bench', '--json');
  expect(code).toBe(1);
  expect(JSON.parse(stdout).checks).toMatchObject([
    { name: 'credentials', status: 'passed', detail: 'arn:aws:iam::111122223333:user/me' },
    { name: 'region', status: 'passed', detail: 'us-east-2' },
    {
      name: 'deployment',
      status: 'failed',
      detail: expect.stringMatching(/no stack named bench in us-east-2.*cdk deploy/),
    },
    { name: 'GPU quota', status: 'failed', detail: expect.stringMatching(/raise L-DB2E81BA.*raise L-417A185B/) },
    { name: 'Lambda quota', status: 'passed', detail: expect.stringMatching(/^10 at once .*raise/) },
    { name: 'kubeconfig', status: 'not-made' },
  ]);
});

it('passes a GPU quota that allows one family', async () => {
  const { stdout } = await doctor({ ...KEYS, ...(await account({ vcpus: { 'L-DB2E81BA': 48 } })) });
  expect(stdout).toMatch(/^ok +GPU quota +48 vCPUs of on-demand G and VT instances; 0 vCPUs .*raise L-417A185B/m);
});
