const BURST_SECONDS = 5;

/**
 * Gives each service in `rates` a token bucket of so many calls a second, and counts the calls that it refuses.
 * The rates are a test's choice, not AWS's. EC2 documents 20 a second for reads and 5 for changes, with bursts of 100 and 50.
 */
export function throttleBeyond({ cloud, clock }, rates) {
  const buckets = new Map();
  const throttled = { count: 0 };
  cloud.fault = ({ service }) => {
    const rate = rates[service];
    if (!rate) return undefined;
    const { tokens = Infinity, at = 0 } = buckets.get(service) ?? {};
    const available = Math.min(rate * BURST_SECONDS, tokens + ((clock.now() - at) / 1000) * rate);
    buckets.set(service, { tokens: available >= 1 ? available - 1 : available, at: clock.now() });
    if (available >= 1) return undefined;
    throttled.count++;
    return 'throttle';
  };
  return throttled;
}
