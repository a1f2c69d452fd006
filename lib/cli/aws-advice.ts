const ADVICE: [RegExp, string][] = [
  [
    /^CredentialsProviderError/,
    'No AWS credentials were found. Sign in with `aws sso login` or `aws configure`, or set AWS_PROFILE.',
  ],
  [/^(ExpiredToken|TokenProviderError)/, 'Your AWS credentials have expired. Sign in again.'],
  [
    /^(InvalidClientTokenId|InvalidAccessKeyId|UnrecognizedClient|SignatureDoesNotMatch)/,
    'AWS does not accept your credentials. Check AWS_PROFILE and the AWS_ variables.',
  ],
  [/Region is missing/, 'No AWS region is set. Set AWS_REGION, or `region` in your profile.'],
  [/^NoSuchBucket/, 'That S3 bucket does not exist. Check --results.'],
];

/** One helpful line for an error that comes from the user's AWS set-up. */
export function awsAdvice(error: unknown): string | undefined {
  return ADVICE.find(([pattern]) => pattern.test(String(error)))?.[1];
}
