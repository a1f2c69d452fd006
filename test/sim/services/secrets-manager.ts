import { awsError } from '../aws/errors.ts';

export function secretsManagerService({ region, account }) {
  const secrets = new Map();

  function find(id) {
    // An ARN may come with or without its random suffix.
    const secret = secrets.get(id) ?? [...secrets.values()].find(({ ARN }) => [ARN, ARN.slice(0, -7)].includes(id));
    if (!secret) throw awsError('ResourceNotFoundException', "Secrets Manager can't find the specified secret.", 400);
    return secret;
  }

  return {
    operations: {
      GetSecretValue: ({ SecretId }) => find(SecretId),
      DescribeSecret({ SecretId }) {
        const { ARN, Name } = find(SecretId);
        return { ARN, Name };
      },
    },
    /** `value` is text, or bytes for a binary secret. */
    set(name, value) {
      const ARN = `arn:aws:secretsmanager:${region}:${account}:secret:${name}-a1B2c3`;
      secrets.set(name, { ARN, Name: name, [typeof value === 'string' ? 'SecretString' : 'SecretBinary']: value });
      return ARN;
    },
    delete: (name) => secrets.delete(name),
  };
}
