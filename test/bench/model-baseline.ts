/** What the timing model gives without running anything: the floor, and the predecessor's order of steps. */
export function reference(seconds, { instanceType, nodeCounts, imageGB, storage, datasetSeconds = 0 }) {
  const nodes = Math.max(...nodeCounts);
  const boot = seconds.nodeReady[instanceType.match(/^[a-z]+/)[0]] ?? seconds.nodeReady.p;
  const pull = imageGB * seconds.imagePullPerGB;
  const [create, remove] = ['Create', 'Delete'].map((verb) => seconds[`${storage}${verb}`] ?? 0);
  const staging = storage ? seconds.addonReady + datasetSeconds : 0;
  const beforeTrials = boot + Math.max(seconds.addonReady, create) + staging + pull;
  const afterTrials = Math.max(seconds.copyResults, remove) + seconds.billedAfterNodeGroupDelete;
  return {
    floor: nodes * (boot + pull),
    idleNodeSeconds: nodes * (beforeTrials + afterTrials),
    firstTrialSeconds: seconds.networkCreate + seconds.controlPlaneCreate + beforeTrials,
  };
}
