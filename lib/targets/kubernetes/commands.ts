import { OUTPUT_PATH, SIGNAL_FILE, SOURCE_PATH } from '../../jobs/attach.ts';

/** Every command that eksbench runs inside a pod. Only the source needs more than a shell and `cat`. */
export const COMMANDS = {
  /** Reads a gzipped tar from its standard input, then lets the receiver exit. */
  unpackSource: [
    'sh',
    '-c',
    `mkdir -p ${SOURCE_PATH} && cd ${SOURCE_PATH} && tar -xzof - && chmod -R a+rwX . && echo unpacked >${SIGNAL_FILE}`,
  ],
  /** Prints the absolute path of each plain file, ended by NUL. Links are not followed. */
  listOutput: [
    'sh',
    '-c',
    'walk() { for f in "$1"/* "$1"/.[!.]* "$1"/..?*; do if [ -L "$f" ]; then :; elif [ -d "$f" ]; then walk "$f";' +
      ` elif [ -f "$f" ]; then printf '%s\\0' "$f"; fi; done; }; walk ${OUTPUT_PATH}`,
  ],
  read: (path: string): string[] => ['cat', path],
  /** The keeper exits 0. */
  release: ['sh', '-c', `read pid <${SIGNAL_FILE} && kill "$pid"`],
  /** The kernel's files are the node's, so this needs no GPU. */
  describeGpus: ['sh', '-c', 'cat /proc/driver/nvidia/version /proc/driver/nvidia/gpus/*/information'],
  /** The container's own cgroup, in version 2 or 1. */
  countOomKills: ['sh', '-c', 'cd /sys/fs/cgroup && { cat memory.events || cat memory/memory.oom_control; }'],
  dropPageCache: ['sh', '-c', 'sync && echo 3 >/proc/sys/vm/drop_caches'],
  /** A pod's whole command: exits 0 if its image can serve as keeper and receiver. */
  probe: (needsTar: boolean): string[] => [
    'sh',
    '-c',
    ['cat', 'sleep', ...(needsTar ? ['tar', 'gzip', 'chmod'] : [])].map((name) => `command -v ${name}`).join(' && '),
  ],
};
