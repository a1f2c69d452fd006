import { awsError } from '../aws/errors.ts';

export function snsService() {
  const topics = new Set();
  const messages = [];
  const refuse = (what) => awsError('InvalidParameterException', `Invalid parameter: ${what}`, 400);
  return {
    topics,
    messages,
    operations: {
      Publish(input) {
        if (!topics.has(input.TopicArn)) throw awsError('NotFoundException', 'Topic does not exist', 404);
        if (!input.Message) throw refuse('Empty message');
        if (Buffer.byteLength(input.Message) > 256 * 1024) throw refuse('Message too long');
        if (input.Subject !== undefined && !/^\P{Cc}{1,99}$/u.test(input.Subject)) throw refuse('Subject');
        return { MessageId: `message-${messages.push(input)}` };
      },
    },
  };
}
