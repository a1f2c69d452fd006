import { awsError } from './errors.ts';
import { checkTags, page } from './requests.ts';

/** A service that writes to a missing group creates it again, with no tags and no retention. */
export function writeLog(aws, name, cluster) {
  if (!aws.logGroups.has(name)) aws.logGroups.add({ id: name, cluster });
}

function need(aws, name) {
  if (!aws.logGroups.has(name)) throw awsError('ResourceNotFoundException', 'The specified log group does not exist.');
  return aws.logGroups.get(name);
}

export const operations = {
  CreateLogGroup(aws, { logGroupName: id, tags }) {
    if (aws.logGroups.has(id))
      throw awsError('ResourceAlreadyExistsException', 'The specified log group already exists');
    aws.logGroups.add({ id, tags: checkTags(tags, 'InvalidParameterException') });
    return {};
  },

  PutRetentionPolicy(aws, { logGroupName, retentionInDays }) {
    need(aws, logGroupName).retentionInDays = retentionInDays;
    return {};
  },

  DescribeLogGroups(aws, { logGroupNamePrefix = '', logGroupNamePattern = '', nextToken, limit = 50 }) {
    const all = aws.logGroups.visible(
      ({ id }) => id.startsWith(logGroupNamePrefix) && id.includes(logGroupNamePattern),
    );
    const [found, next] = page(aws, all, nextToken, limit);
    const logGroups = found.map(({ id, createdAt, retentionInDays }) => {
      const logGroupArn = aws.arn('logs', `log-group:${id}`);
      return { logGroupName: id, logGroupArn, arn: `${logGroupArn}:*`, creationTime: createdAt, retentionInDays };
    });
    return { logGroups, nextToken: next };
  },

  ListTagsForResource: (aws, { resourceArn }) => ({ tags: need(aws, resourceArn.split(':log-group:')[1]).tags }),

  DeleteLogGroup(aws, { logGroupName }) {
    aws.logGroups.delete(need(aws, logGroupName).id);
    return {};
  },
};
