import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { loadConfig, NODE_REGION_CONFIG_FILE_OPTIONS, NODE_REGION_CONFIG_OPTIONS } from '@smithy/core/config';
import { firstLine } from '../../shared/text.ts';
import { ApiError } from '../service/transport.ts';

export const RENEW_CREDENTIALS = 'Sign in with `aws sso login` or `aws configure`, or set AWS_PROFILE, then try again.';

/** The default credential chain, tried once now so that a failure comes before any work. */
export async function findCredentials() {
  const chain = defaultProvider();
  const provide = () =>
    chain().catch((error: Error) => {
      const cause = firstLine(error.message);
      throw new ApiError(
        0,
        'credentials',
        `AWS credentials are missing or have expired (${cause}). ${RENEW_CREDENTIALS}`,
      );
    });
  await provide();
  return provide;
}

export async function findRegion(configured: string | undefined): Promise<string> {
  const fromAws = loadConfig({ ...NODE_REGION_CONFIG_OPTIONS, default: '' }, NODE_REGION_CONFIG_FILE_OPTIONS);
  const region = configured || (await fromAws()) || process.env.AWS_DEFAULT_REGION;
  if (region) return region;
  throw new ApiError(0, 'no_region', 'No AWS region is set. Set AWS_REGION, or `aws_region` in the settings.');
}
