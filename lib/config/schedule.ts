export const SCHEDULE_FORMS =
  'an EventBridge schedule in UTC: cron(minutes hours day month weekday year) with ? as either day or weekday, ' +
  'such as cron(0 3 * * ? *); rate(12 hours); or at(2030-01-31T03:00:00)';

const MONTHS = /JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC/g;
const WEEKDAYS = /SUN|MON|TUE|WED|THU|FRI|SAT/g;

function inRange(field: string, least: number, most: number): boolean {
  return field.split(',').every((part) => {
    const match = /^(?:\*|(\d+)(?:-(\d+))?)(?:\/[1-9]\d*)?$/.exec(part);
    return match?.slice(1).every((bound) => bound === undefined || (Number(bound) >= least && Number(bound) <= most));
  });
}

function isCron([minutes = '', hours = '', day = '', month = '', weekday = '', year = '', extra]: string[]): boolean {
  return (
    extra === undefined &&
    (day === '?') !== (weekday === '?') &&
    inRange(minutes, 0, 59) &&
    inRange(hours, 0, 23) &&
    (/^(\?|LW?|L-\d+)$/.test(day) || inRange(day.replace(/W$/, ''), 1, 31)) &&
    inRange(month.replace(MONTHS, '1'), 1, 12) &&
    (/^[?L]$/.test(weekday) || inRange(weekday.replace(WEEKDAYS, '1').replace(/(L|#[1-5])$/, ''), 1, 7)) &&
    inRange(year, 1970, 2199)
  );
}

/** The expression as EventBridge Scheduler wants it, or undefined if it would be refused. */
export function parseSchedule(text: string): string | undefined {
  const [, form = '', inside = ''] = /^(cron|rate|at)\s*\((.*)\)$/i.exec(text) ?? [];
  const fields = inside.trim().toUpperCase().split(/\s+/);
  const body = fields.join(' ');
  switch (form.toLowerCase()) {
    case 'cron':
      return isCron(fields) ? `cron(${body})` : undefined;
    case 'rate':
      return /^[1-9]\d* (MINUTE|HOUR|DAY)S?$/.test(body) ? `rate(${body.toLowerCase()})` : undefined;
    case 'at':
      return /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d$/.test(body) && Date.parse(`${body}Z`) ? `at(${body})` : undefined;
    default:
      return undefined;
  }
}
