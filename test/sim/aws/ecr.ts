import { createHash } from 'node:crypto';
import { awsError } from './errors.ts';

export function addEcrImage(aws, repository, tag, { sizeGB = 1 } = {}) {
  const imageDigest = `sha256:${createHash('sha256').update(`${repository}:${tag}`).digest('hex')}`;
  const image = { repositoryName: repository, imageTags: [tag], imageDigest, imageSizeInBytes: sizeGB * 1e9 };
  aws.repositories.set(repository, [...(aws.repositories.get(repository) ?? []), image]);
  return imageDigest;
}

/** Another account's registry may let nodes pull, as AWS's own do, and still refuse to be described. */
function imagesOf(aws, { registryId = aws.account, repositoryName }) {
  if (registryId !== aws.account) {
    throw awsError('AccessDeniedException', `No resource-based policy in registry ${registryId} allows this action`);
  }
  if (aws.repositories.has(repositoryName)) return aws.repositories.get(repositoryName);
  throw awsError(
    'RepositoryNotFoundException',
    `The repository with name '${repositoryName}' does not exist in the registry with id '${registryId}'`,
  );
}

const find = (images, { imageTag, imageDigest }) =>
  images.find((image) => image.imageTags.includes(imageTag) || image.imageDigest === imageDigest);

export const operations = {
  DescribeImages(aws, input) {
    const images = imagesOf(aws, input);
    const missing = input.imageIds?.find((id) => !find(images, id));
    if (missing) {
      throw awsError(
        'ImageNotFoundException',
        `The image with imageId ${JSON.stringify(missing)} does not exist within the repository with name '${input.repositoryName}'`,
      );
    }
    return { imageDetails: input.imageIds?.map((id) => find(images, id)) ?? images };
  },

  BatchGetImage(aws, input) {
    const images = imagesOf(aws, input);
    const found = input.imageIds.filter((id) => find(images, id));
    const missing = input.imageIds.filter((id) => !find(images, id));
    return {
      images: found.map((id) => ({ imageId: { ...id, imageDigest: find(images, id).imageDigest } })),
      failures: missing.map((imageId) => ({
        imageId,
        failureCode: 'ImageNotFound',
        failureReason: 'Requested image not found',
      })),
    };
  },
};
