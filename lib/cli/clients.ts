import { type AwsClients, awsClients } from '../runtime/aws.ts';

/** The CLI's AWS clients. They give up on a network that does not answer, instead of hanging. */
export function cliClients(region?: string): AwsClients {
  // The SDK is bundled, so its warning about future releases on Node 20 is nothing that a user can act on.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const { AWS_ENDPOINT_URL, AWS_ENDPOINT_URL_S3 } = process.env;
  // Most S3-compatible stores have no DNS name for each bucket, and many lack the newer checksums.
  const compatible = {
    forcePathStyle: true,
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
  };
  return awsClients({
    ...(region ? { region } : {}),
    ...(AWS_ENDPOINT_URL || AWS_ENDPOINT_URL_S3 ? compatible : {}),
    followRegionRedirects: true,
    requestHandler: { connectionTimeout: 5000, socketTimeout: 120_000 },
  });
}
