/** Past any of these, input is refused before work in proportion to it is done. */
export const LIMITS = {
  /** A config, a manifest or a file to import. */
  fileBytes: 256 * 1024,
  nesting: 40,
  aliases: 1000,
  /** Values in one file, counting each alias as what it stands for. */
  values: 50_000,
  trials: 10_000,
  /** All cases together, once their matrix values and manifests are filled in. */
  expandedBytes: 16 * 1024 * 1024,
  nodes: 1000,
  replicas: 10_000,
  tasks: 100_000,
  pools: 25,
  parallel: 32,
  nameLength: 100,
} as const;
