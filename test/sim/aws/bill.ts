const HOURS_A_MONTH = 730;

/** The hourly price of storage that costs `usd` a month in us-east-1. `storagePrices` makes it a dearer region. */
export const storageRate = (aws, usd) => (usd * aws.settings.storagePrices) / HOURS_A_MONTH;

/** Starts charging. `item` has type, id, tags and usdPerHour, and for an instance its instanceType and gpu. */
export function startMeter(aws, item) {
  const meter = { ...item, start: aws.clock.now(), end: Infinity };
  aws.meters.push(meter);
  return meter;
}

/** The earliest end counts. */
export function stopMeter(aws, meter, afterSeconds = 0) {
  meter.end = Math.min(meter.end, aws.clock.now() + afterSeconds * 1000);
}

/** The charges so far. What has been told to stop is charged up to its known end. */
export function bill(aws) {
  const items = aws.meters.map((meter) => {
    const end = meter.end === Infinity ? aws.clock.now() : meter.end;
    const running = meter.end === Infinity;
    return { ...meter, end, running, usd: ((end - meter.start) / 3_600_000) * meter.usdPerHour };
  });
  return {
    usd: items.reduce((sum, item) => sum + item.usd, 0),
    gpuNodeSeconds: items.reduce((sum, item) => sum + (item.gpu ? (item.end - item.start) / 1000 : 0), 0),
    items,
  };
}
