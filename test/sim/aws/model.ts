/** Latencies in seconds, for tests that bring no model. They are assumptions of about the right size. */
export const DEFAULT_MODEL = {
  seconds: {
    apiCall: 0.2,
    controlPlaneCreate: 500,
    controlPlaneDelete: 200,
    systemNodeReady: 110,
    nodeReady: { g: 170, p: 400 },
    addonReady: 80,
    imagePullPerGB: 14,
    podStart: 1,
    fsxCreate: 560,
    fsxDelete: 280,
    efsCreate: 160,
    efsDelete: 50,
    nodeGroupDelete: 360,
    billedAfterNodeGroupDelete: 120,
    billedAfterTerminate: 5,
  },
};

/** For tests that run in real time: AWS takes a second or two over everything. */
export const BRISK_SECONDS = {
  ...{ apiCall: 0, controlPlaneCreate: 2, controlPlaneDelete: 1, systemNodeReady: 1, nodeReady: { g: 2, p: 2 } },
  ...{ addonReady: 1, nodeGroupDelete: 2, billedAfterNodeGroupDelete: 1, instanceShutdown: 1, healthCheck: 1 },
};

/** Short waits that a timing model does not state. Tests have them by default, so that the product must cope. */
const LAGS = { autoScalingGroupCreate: 12, accessPropagation: 3, fsxAssociationCreate: 120 };

/** What a model may leave out. Whatever would delay a trial is then free, so that only the model's figures count. */
const UNSTATED = {
  autoScalingGroupCreate: 0,
  accessPropagation: 0,
  fsxAssociationCreate: 0,
  ruleSettle: 30,
  instanceShutdown: 60,
  launchRetry: 60,
  healthCheck: 20,
  joinTimeout: 900,
  launchTimeout: 1500,
  loadBalancerRelease: 30,
};

export const secondsOf = (model = DEFAULT_MODEL) => ({
  ...DEFAULT_MODEL.seconds,
  ...UNSTATED,
  ...(model === DEFAULT_MODEL && LAGS),
  ...model.seconds,
});

/** Launch to Ready. Accelerated families that a model does not name boot like a p type. */
export function bootSeconds(seconds, type) {
  const family = type.name.match(/^[a-z]+/)[0];
  return seconds.nodeReady[family] ?? (type.accelerator ? seconds.nodeReady.p : seconds.systemNodeReady);
}
