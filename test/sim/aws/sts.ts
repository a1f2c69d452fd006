import { createHash, createHmac } from 'node:crypto';

const PREFIX = 'k8s-aws-v1.';
const LIFETIME_MS = 15 * 60_000;
const PARAMETERS = [
  'action',
  'version',
  'x-amz-algorithm',
  'x-amz-credential',
  'x-amz-date',
  'x-amz-expires',
  'x-amz-security-token',
  'x-amz-signature',
  'x-amz-signedheaders',
  'x-amz-user-agent',
];

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const hmac = (key, text) => createHmac('sha256', key).update(text).digest();
const encode = (text) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);

/** Temporary keys of a role. */
export function credentials(aws, roleArn) {
  const digest = sha256(roleArn);
  const accessKeyId = `ASIA${digest.slice(0, 16).toUpperCase()}`;
  aws.keys.set(accessKeyId, roleArn);
  return { accessKeyId, secretAccessKey: digest.slice(16, 56), sessionToken: `session/+${digest.slice(56)}==` };
}

/** Signature Version 4, written out so that the product's signer is checked by another. */
function signature(url, cluster, scope, secret) {
  const query = [...url.searchParams]
    .filter(([key]) => key !== 'X-Amz-Signature')
    .map(([key, value]) => `${encode(key)}=${encode(value)}`)
    .sort();
  const request = [
    'GET',
    '/',
    query.join('&'),
    `host:${url.host}`,
    `x-k8s-aws-id:${cluster}`,
    '',
    'host;x-k8s-aws-id',
    sha256(''),
  ];
  const text = ['AWS4-HMAC-SHA256', url.searchParams.get('X-Amz-Date'), scope.join('/'), sha256(request.join('\n'))];
  return hmac(scope.reduce(hmac, `AWS4${secret}`), text.join('\n')).toString('hex');
}

/** What aws-iam-authenticator checks itself, and then what STS checks for it. */
function verify(aws, cluster, token) {
  const check = (holds, problem) => {
    if (!holds) throw new Error(`The token is refused: ${problem}`);
  };
  check(token.length <= 4096, 'it is too large');
  check(
    token.startsWith(PREFIX) && /^[\w-]+$/.test(token.slice(PREFIX.length)),
    'it is not prefixed, unpadded base64url',
  );
  const url = new URL(Buffer.from(token.slice(PREFIX.length), 'base64url').toString());
  const parameter = (name) => url.searchParams.get(name) ?? '';
  const region = { [`sts.${aws.region}.amazonaws.com`]: aws.region, 'sts.amazonaws.com': 'us-east-1' }[url.host];
  check(url.protocol === 'https:' && region && url.pathname === '/', `${url.origin}${url.pathname} is not STS`);
  for (const key of url.searchParams.keys()) check(PARAMETERS.includes(key.toLowerCase()), `${key} is not allowed`);
  check(parameter('Action') === 'GetCallerIdentity', 'its action is not GetCallerIdentity');
  check(parameter('X-Amz-SignedHeaders') === 'host;x-k8s-aws-id', 'it does not sign the cluster name');
  check(/^\d+$/.test(parameter('X-Amz-Expires')) && parameter('X-Amz-Expires') <= 900, 'X-Amz-Expires is not 0 to 900');
  const [accessKeyId, ...scope] = parameter('X-Amz-Credential').split('/');
  const roleArn = aws.keys.get(accessKeyId);
  const keys = roleArn && credentials(aws, roleArn);
  check(keys?.sessionToken === parameter('X-Amz-Security-Token'), 'its keys are unknown');
  check(scope[1] === region && scope[2] === 'sts', 'it is signed for another region or service');
  check(
    parameter('X-Amz-Signature') === signature(url, cluster, scope, keys.secretAccessKey),
    'its signature does not match',
  );
  const signedAt = Date.parse(parameter('X-Amz-Date').replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'));
  return { roleArn, signedAt };
}

/** The role that signed an EKS bearer token. Throws if the cluster would answer 401. */
export function authenticate(aws, cluster, token) {
  const key = `${cluster} ${token}`;
  if (!aws.verifiedTokens.has(key)) aws.verifiedTokens.set(key, verify(aws, cluster, token));
  const { roleArn, signedAt } = aws.verifiedTokens.get(key);
  if (!(Math.abs(aws.clock.now() - signedAt) <= LIFETIME_MS)) throw new Error('The token is refused: it has expired');
  return roleArn;
}

export const operations = {
  GetCallerIdentity: (aws, _input, { roleArn }) => ({
    Account: aws.account,
    Arn: `arn:aws:sts::${aws.account}:assumed-role/${roleArn.split('/').at(-1)}/session`,
    UserId: 'AROASIMULATED:session',
  }),
};
