import pMap from 'p-map';
import { type Blobs, getJson } from './blobs.ts';
import { stateKey } from './layout.ts';

/** Small JSON notes that a run's steps leave for each other. Each name has one writer, or is written with `create`. */
export class RunState {
  private readonly blobs: Blobs;
  private readonly runId: string;

  constructor(blobs: Blobs, runId: string) {
    this.blobs = blobs;
    this.runId = runId;
  }

  get<Value>(name: string): Promise<Value | undefined> {
    return getJson<Value>(this.blobs, this.key(name));
  }

  put(name: string, value: unknown): Promise<void> {
    return this.blobs.put(this.key(name), JSON.stringify(value));
  }

  /** The first writer wins. Gives the value that stands. */
  async create<Value>(name: string, value: Value): Promise<Value> {
    if (await this.blobs.create(this.key(name), JSON.stringify(value))) return value;
    return (await this.get<Value>(name)) ?? value;
  }

  /** The values of every note named `<group>/…`. */
  async all<Value>(group: string): Promise<Value[]> {
    const entries = await this.blobs.list(stateKey(this.runId, `${group}/`));
    const values = await pMap(entries, ({ key }) => getJson<Value>(this.blobs, key), { concurrency: 32 });
    return values.filter((value) => value !== undefined);
  }

  private key(name: string): string {
    return stateKey(this.runId, `${name}.json`);
  }
}
