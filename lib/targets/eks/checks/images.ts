import { DescribeImagesCommand, ECRClient } from '@aws-sdk/client-ecr';
import pMap from 'p-map';
import type { Plan } from '../../../plan/plan.ts';
import { faultOf } from '../../../runtime/aws-errors.ts';
import { messageOf } from '../../../runtime/errors.ts';
import type { World } from '../../../runtime/world.ts';
import { type Checklist, type Finding, refuse } from './checklist.ts';

const ECR_IMAGE = /^(\d{12})\.dkr\.ecr\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?\/([^:@]+)(?::([^@]+))?(?:@(.+))?$/;

async function checkImage(world: World, parts: RegExpExecArray): Promise<Finding> {
  const [image, registryId, region, repositoryName, imageTag = 'latest', imageDigest] = parts;
  const imageIds = [imageDigest ? { imageDigest } : { imageTag }];
  try {
    const command = new DescribeImagesCommand({ registryId, repositoryName, imageIds });
    const { imageDetails } = await world.aws(ECRClient, { region }).send(command);
    return { detail: imageDetails?.[0]?.imageDigest ?? 'it exists' };
  } catch (error) {
    if (faultOf(error) === 'missing' || faultOf(error) === 'invalid')
      refuse(`${image} is not in ECR: ${messageOf(error)}`);
    throw error;
  }
}

/** Only ECR can be asked without a registry's own credentials. */
export async function checkImages(world: World, list: Checklist, plan: Plan): Promise<void> {
  const workloads = plan.cases.flatMap(({ job, services }) => [...job.roles, ...services]);
  const images = new Set(workloads.flatMap((workload) => ('image' in workload && workload.image) || []));
  const check = async (image: string): Promise<void> => {
    const parts = ECR_IMAGE.exec(image);
    if (parts) await list.run(`image ${image}`, () => checkImage(world, parts));
  };
  await pMap(images, check, { concurrency: 8 });
}
