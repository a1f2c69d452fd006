import { createHash } from 'node:crypto';
import { sizeFileSystem } from '../../../plan/file-systems.ts';
import { inRegion } from '../../../plan/prices.ts';
import { PermanentError } from '../../../runtime/errors.ts';
import { DONE, type Progress, type Run, wait } from '../../target.ts';
import { METERS, openMeter } from '../meters.ts';
import { subnetsOf } from '../subnets.ts';
import { ownerTags, resourceName, tagList } from '../tags.ts';
import { measureDataset } from './dataset.ts';
import { createEfs, efsMount } from './efs.ts';
import type { NewFileSystem } from './file-system.ts';
import { createLustre, describeLustre, lustreMount } from './lustre.ts';
import { type DatasetSize, type FileSystemStorage, type Mount, noteOf, poolsUsing, volumesOf } from './volumes.ts';

type Started = Pick<Mount, 'id' | 'expected'>;

const POLL_SECONDS = 10;

async function datasetSize(run: Run, storage: FileSystemStorage): Promise<DatasetSize | undefined> {
  const { dataset, datasetFiles: files, datasetBytes: bytes } = storage;
  if (!dataset) return undefined;
  if (files !== undefined && bytes !== undefined) return { files, bytes };
  // The preflight could not list it. One answer must stand, or a repeat could ask for another size under the same token.
  return run.state.create(noteOf('datasets', storage.name), await measureDataset(run.world, dataset, true));
}

/** The preflight has narrowed every pool that uses this file system to the same zone. */
async function lustreSubnet(run: Run, storage: FileSystemStorage): Promise<string> {
  const zone = poolsUsing(run.plan, storage)[0]?.nodes?.zones[0];
  const subnet = (await subnetsOf(run.world)).find((each) => zone === undefined || each.zone === zone);
  if (!subnet)
    throw new PermanentError(`storage ${storage.name} needs a subnet in ${zone}, and the deployment has none`);
  return subnet.id;
}

async function start(run: Run, storage: FileSystemStorage): Promise<Started> {
  const { name, type, dataset } = storage;
  const expected = await datasetSize(run, storage);
  const size = sizeFileSystem(type, expected?.bytes);
  const label = resourceName(run, name);
  const wanted: NewFileSystem = {
    token: createHash('sha1').update(label).digest('hex'),
    size,
    dataset,
    tags: tagList({ ...ownerTags(run), Name: label }),
  };
  const description =
    type === 'fsx' ? `FSx for Lustre SCRATCH_2, ${size.gib} GiB` : `EFS, ${size.mibPerSecond} MiB/s provisioned`;
  const meter = { what: `storage ${name} (${description})`, count: 1, price: inRegion(run.plan, size.price) };
  await openMeter(run, `${METERS.storage(type)}/${name}`, meter);
  await run.state.put(noteOf('environment', name), { [`storage:${name}`]: description });
  const id =
    type === 'fsx'
      ? await createLustre(run.world, wanted, await lustreSubnet(run, storage))
      : await createEfs(run.world, wanted);
  return run.state.create(noteOf('file-systems', name), { id, expected });
}

async function mountOf(run: Run, storage: FileSystemStorage, id: string): Promise<Mount | undefined> {
  if (storage.type === 'efs') return storage.existing ? { id } : efsMount(run.world, id);
  const fileSystem = await describeLustre(run.world, id);
  if (!fileSystem) throw new Error(`FSx does not know the file system ${id} of storage ${storage.name}`);
  return lustreMount(fileSystem);
}

async function ensure(run: Run, storage: FileSystemStorage): Promise<Progress> {
  const started: Started = storage.existing
    ? { id: storage.existing }
    : ((await run.state.get<Started>(noteOf('file-systems', storage.name))) ?? (await start(run, storage)));
  const mount = await mountOf(run, storage, started.id);
  if (!mount) return wait(POLL_SECONDS, `the file system of ${storage.name}`);
  await run.state.put(noteOf('mounts', storage.name), { ...started, ...mount });
  return DONE;
}

/** Through the AWS API rather than a CSI driver, so that it starts beside the control plane and teardown needs no cluster. */
export async function createStorage(run: Run): Promise<Progress> {
  let progress: Progress = DONE;
  // One at a time: when one fails, no other create may still be in flight as teardown starts.
  for (const storage of volumesOf(run.plan)) {
    const next = storage.type === 's3' ? DONE : await ensure(run, storage);
    if (next.status === 'wait') progress = next;
  }
  return progress;
}
