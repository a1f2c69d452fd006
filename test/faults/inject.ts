import { Scene } from './scene.ts';

/** Long enough for the teardown to have finished before the call arrives. */
const LATE_MS = 8 * 60_000;

/** Each fault, as what it does at a call. What it gives goes to the cloud's fault hook. */
export const FAULTS = {
  error: () => 'error',
  throttling: () => 'throttle',
  'lost reply': () => 'lose-reply',
  'Lambda dies': () => 'die-after',
  'step runs twice'({ sim }, { caller, input }) {
    const [arn, event] = caller.event ? [caller.arn, caller.event] : [input.FunctionName, input.Payload];
    if (arn) sim.lambda.invoke(arn, event).catch(() => {});
  },
  'Lambda outlives an abort'(scene, call) {
    scene.abort(scene.victimOf(call));
    return call.caller.event ? LATE_MS : undefined;
  },
  'abort whose event is lost'(scene, call) {
    scene.sim.events.deliveries = ({ source }) => (source === 'aws.states' ? 0 : 1);
    scene.abort(scene.victimOf(call));
  },
};

const READ = /^(Get|List|Describe|Head|Query|get|list|watch|logs|version)/;

/**
 * Two cases of one fault with the same key play out alike, so one run stands for both. What decides the effect of an
 * abort is its moment, and of a copy or a death, the invocation and the moment: a step makes many calls at once.
 */
export function keyOfCase(fault, { at, caller, operation }, point) {
  const moment = `${caller.name} ${JSON.stringify(caller.event)} ${at}`;
  if (!caller.event) return `${fault} ${point}`;
  if (fault === 'abort whose event is lost') return `${fault} ${at}`;
  if (fault === 'step runs twice') return `${fault} ${moment}`;
  if (!READ.test(operation)) return `${fault} ${point}`;
  // A read changes nothing, so to lose its reply is to fail it.
  if (fault === 'lost reply') return `error ${point}`;
  return `${fault} ${fault === 'Lambda dies' ? moment : point}`;
}

/**
 * Strikes the calls that `isCounted` picks, by their number: `strikes` maps a number to a fault's name. An error or
 * throttling outlasts the SDK's own retries, so that the product sees it.
 */
function arm(scene, strikes, isCounted) {
  const lasting = new Map();
  scene.points = [];
  scene.calls = [];
  scene.sim.cloud.fault = (call) => {
    if (call.attempt > 1) return lasting.get(call.request);
    if (!isCounted(call)) return undefined;
    scene.calls.push(call);
    const name = strikes[scene.points.push(`${call.caller.name}: ${call.service} ${call.operation}`) - 1];
    const effect = name && FAULTS[name](scene, call);
    lasting.set(call.request, effect === 'error' || effect === 'throttle' ? effect : undefined);
    return effect;
  };
  return scene;
}

/** A scene with at most one fault, at the victim's call number `point`. */
export function singleFault(subject, point, fault) {
  const scene = new Scene(subject);
  return arm(scene, { [point]: fault }, (call) => scene.victimOf(call));
}

function generator(seed) {
  let state = seed;
  return (below) => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    return (Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97) >>> 8) % below;
  };
}

/** A scene with several faults, which also strike sweeps and recoveries, in an account that pages and lags. */
export function faultSchedule(seed, pointCounts) {
  const random = generator(seed);
  const pick = (choices) => choices[random(choices.length)];
  const subject = pick(Object.keys(pointCounts));
  const options = {
    pageSize: pick([1, 2, 5]),
    visibilityMs: pick([0, 2000, 10_000]),
    refuseEarlyDeletes: random(2) === 0,
    liveRuns: random(4) === 0 ? 2 : 1,
  };
  const scene = new Scene(subject, options);
  scene.sim.machines.stopsChildren = random(3) > 0;
  const strikes = {};
  let point = 0;
  for (let count = 2 + random(7); count > 0; count--) {
    // Half of them come hard on the heels of the last.
    point = random(2) === 0 && point > 0 ? point + 1 + random(30) : random(Math.ceil(pointCounts[subject] * 1.3));
    strikes[point] = pick(Object.keys(FAULTS));
  }
  return arm(scene, strikes, (call) => scene.victimOf(call) || call.caller.name === 'sweep');
}
