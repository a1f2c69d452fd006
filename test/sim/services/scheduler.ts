import { awsError } from '../aws/errors.ts';

const EXPRESSION = /^(rate\([1-9]\d* (minute|hour|day)s?\)|cron\((\S+ ){5}\S+\)|at\(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\))$/;

/** Schedules are kept and checked, and fire when a test says so. */
export function schedulerService({ clock, lambda, region, account, pageSize = 100 }) {
  const groups = new Map([['default', new Map()]]);
  let firings = 0;
  const missing = (what) => awsError('ResourceNotFoundException', `${what} does not exist.`, 404);

  function groupOf({ GroupName = 'default' }) {
    if (!groups.has(GroupName)) throw missing(`Schedule group ${GroupName}`);
    return groups.get(GroupName);
  }

  function find(input) {
    if (!groupOf(input).has(input.Name)) throw missing(`Schedule ${input.Name}`);
    return groupOf(input).get(input.Name);
  }

  function save(input) {
    const { Name, GroupName = 'default', ScheduleExpression, Description = '', Target } = input;
    const refuse = (message) => awsError('ValidationException', message, 400);
    if (!/^[\w.-]{1,64}$/.test(Name)) throw refuse(`Invalid name ${Name}`);
    if (!EXPRESSION.test(ScheduleExpression)) throw refuse(`Invalid Schedule Expression ${ScheduleExpression}.`);
    if (Description.length > 512) throw refuse('The description is longer than 512 characters');
    if (!input.FlexibleTimeWindow || !Target?.Arn || !Target.RoleArn) throw refuse('A required field is missing');
    const Arn = `arn:aws:scheduler:${region}:${account}:schedule/${GroupName}/${Name}`;
    groupOf(input).set(Name, { State: 'ENABLED', ...input, GroupName, Arn });
    return { ScheduleArn: Arn };
  }

  return {
    createGroup: (name) => groups.set(name, new Map()),
    schedules: (group) => [...groups.get(group).values()],
    /** Invokes a schedule's target, with Scheduler's context attributes filled in. */
    fire({ Arn, Target }) {
      const context = {
        'schedule-arn': Arn,
        'scheduled-time': new Date(clock.now()).toISOString().replace(/\.\d+/, ''),
        'execution-id': (++firings).toString(16).padStart(16, '0'),
        'attempt-number': '1',
      };
      const input = Target.Input.replace(/<aws\.scheduler\.([a-z-]+)>/g, (_, name) => context[name]);
      return lambda.invokeAsync(Target.Arn, JSON.parse(input));
    },
    operations: {
      CreateSchedule(input) {
        const existing = groupOf(input).get(input.Name);
        if (existing && existing.ClientToken !== input.ClientToken) {
          throw awsError('ConflictException', `Schedule ${input.Name} already exists.`, 409);
        }
        return save(input);
      },
      UpdateSchedule: (input) => find(input) && save(input),
      GetSchedule: find,
      DeleteSchedule(input) {
        groupOf(input).delete(find(input).Name);
      },
      ListSchedules(input) {
        const rest = [...groupOf(input).values()]
          .filter(({ Name }) => Name.startsWith(input.NamePrefix ?? '') && Name > (input.NextToken ?? ''))
          .sort((a, b) => (a.Name < b.Name ? -1 : 1));
        const page = rest.slice(0, Math.min(pageSize, input.MaxResults ?? 100));
        return {
          Schedules: page.map(({ Arn, Name, GroupName, State }) => ({ Arn, Name, GroupName, State })),
          NextToken: rest.length > page.length ? page.at(-1).Name : undefined,
        };
      },
    },
  };
}
