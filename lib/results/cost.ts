import type { Cost, Meter } from './record.ts';

const HOUR_MS = 3_600_000;

export function usdFor(usdPerHour: number, ms: number): number {
  return (usdPerHour * Math.max(0, ms)) / HOUR_MS;
}

export function hourlyRate({ count, price }: Meter): number {
  return count * price.usdPerHour;
}

/** A meter that is still open counts until `now`. */
export function costOf(meters: Meter[], now: number): Cost {
  const items = meters.map((meter) => {
    const end = meter.endedAt === null ? now : Date.parse(meter.endedAt);
    return { ...meter, usd: usdFor(hourlyRate(meter), end - Date.parse(meter.startedAt)) };
  });
  return { estimate: true, usd: items.reduce((sum, { usd }) => sum + usd, 0), items };
}
