/** How long AWS takes, in seconds, unless a test says otherwise. */
export const DEFAULT_MODEL = {
  seconds: {
    apiCall: 0.2,
    networkCreate: 60,
    controlPlaneCreate: 540,
    controlPlaneDelete: 210,
    systemNodeReady: 120,
    nodeReady: { g: 180, p: 420 },
    addonReady: 90,
    imagePullPerGB: 15,
    podStart: 1,
    fsxCreate: 600,
    fsxDelete: 300,
    efsCreate: 180,
    efsDelete: 60,
    copyResults: 30,
    nodeGroupDelete: 390,
    billedAfterNodeGroupDelete: 120,
    billedAfterTerminate: 5,
  },
};
