import type { Place } from '../config/problems.ts';
import type { StorageConfig } from '../config/schema.ts';
import { show } from '../config/secrecy.ts';
import { choices } from '../config/suggest.ts';
import type { Planning, Variant } from './context.ts';
import { uniqueIds } from './ids.ts';
import type { Case, Storage, TargetName } from './plan.ts';

const NONE = 'none';
const LONGEST_STORAGE_ID = 20;

/** The name, as the config has it, of the storage that a case mounts. */
export function chooseStorage({ value, place, broken }: Variant, { config, notes }: Planning): string | undefined {
  if (config.broken.has('storage') || broken.has('storage')) return undefined;
  const names = Object.keys(config.value.storage);
  const { storage } = value;
  if (storage === undefined) {
    if (names.length < 2) return names[0];
    notes.add(`${value.name}: mounts no storage, since there are several and it names none.`);
    return undefined;
  }
  if (names.includes(storage)) return storage;
  if (storage.toLowerCase() === NONE) return undefined;
  return place.at('storage').report(`there is no storage ${show(storage)}. ${choices(storage, [...names, NONE])}`);
}

function serve(name: string, config: StorageConfig, target: TargetName, place: Place): Storage | undefined {
  const { type, dataset, existing, claim } = config;
  const common = { name, mountPath: config.mountPath.replace(/\/$/, '') };
  const inS3 = dataset?.startsWith('s3://');
  if (target === 'local') {
    const path = config.folder ?? (inS3 ? undefined : dataset);
    return path
      ? { ...common, type: 'folder', path }
      : place.report('target local needs a `folder` here, such as folder: ./sample-data.');
  }
  if (target === 'kubernetes') {
    return claim
      ? { ...common, type: 'claim', claim }
      : place.report(
          'target kubernetes makes no file system. Name an existing PersistentVolumeClaim here, as `claim`.',
        );
  }
  if (!type) return place.report('target eks needs a `type` here: fsx, efs or s3.');
  if (dataset && !inS3)
    return place
      .at('dataset')
      .report(`${show(dataset)} is not allowed on target eks. Expected an S3 URL, such as s3://bucket/prefix/.`);
  if (existing && (dataset || type === 's3')) {
    return place
      .at('existing')
      .report('names an fsx or efs file system that is left as it is, so it takes no `dataset`.');
  }
  if (type !== 's3') return { ...common, type, dataset, existing };
  return dataset
    ? { ...common, type, dataset }
    : place.report('type s3 needs a `dataset`, such as s3://bucket/prefix/.');
}

/** Only what a case mounts is made. Each gets a name that Kubernetes accepts, in the cases too. */
export function planStorage(cases: Case[], { config, target }: Planning): Storage[] {
  const used = Object.entries(config.value.storage).filter(([name]) => cases.some(({ storage }) => storage === name));
  const ids = uniqueIds(
    used.map(([name]) => ({ text: name, identity: name })),
    LONGEST_STORAGE_ID,
  );
  for (const each of cases) each.storage = ids[used.findIndex(([name]) => name === each.storage)];
  if (Object.hasOwn(config.value.storage, NONE))
    config.place.at('storage', NONE).report('"none" means no storage. Choose another name.');
  const storage = used.flatMap(
    ([name, each], index) => serve(ids[index] as string, each, target, config.place.at('storage', name)) ?? [],
  );
  if (storage.some(({ type }) => type === 'claim') && !config.value.namespace && !config.broken.has('namespace')) {
    config.place
      .at('storage')
      .report("a `claim` can be mounted only in its own namespace. Set `namespace` to the claim's.");
  }
  return storage;
}
