import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import pMap from 'p-map';
import { parseAllDocuments } from 'yaml';
import { type Download, fileUrl } from '../../addons/addon.ts';
import { isFields, type KubeObject } from '../../jobs/objects.ts';
import { messageOf, PermanentError } from '../../runtime/errors.ts';
import { sha256Of } from '../../runtime/hash.ts';
import type { World } from '../../runtime/world.ts';

/** A file's text, if it has the checksum. */
export async function downloadFile(world: World, url: string, sha256: string): Promise<string> {
  const response = await world.fetch(url).catch((error: Error) => {
    throw new Error(
      `cannot download ${url}: ${messageOf(error.cause ?? error)}. On a closed network, set mirror.downloads`,
    );
  });
  if (!response.ok) {
    const passing = response.status >= 500 || response.status === 429;
    throw new (passing ? Error : PermanentError)(`cannot download ${url}: HTTP ${response.status}`);
  }
  const bytes = new Uint8Array(await response.arrayBuffer());
  const found = sha256Of(bytes);
  if (found !== sha256.toLowerCase()) {
    throw new PermanentError(
      `${url} has the SHA-256 ${found}, and ${sha256} was expected: nothing of it was installed`,
    );
  }
  return new TextDecoder().decode(bytes);
}

/** Reads YAML as Kubernetes does: version 1.1, in which `0644` is octal, but with dates left as text. */
export function parseObjects(text: string, origin: string): KubeObject[] {
  const documents = parseAllDocuments(text, {
    version: '1.1',
    uniqueKeys: false,
    customTags: (tags) => tags.filter((tag) => typeof tag === 'string' || !tag.tag.endsWith(':timestamp')),
  });
  return documents.flatMap((document) => {
    const [error] = document.errors;
    if (error) throw new PermanentError(`${origin} is not valid YAML: ${error.message}`);
    const value: unknown = document.toJS();
    if (value === null) return [];
    const objects = isFields(value) && value.kind === 'List' && Array.isArray(value.items) ? value.items : [value];
    if (objects.every((object) => object?.apiVersion && object.kind && object.metadata?.name)) return objects;
    throw new PermanentError(
      `${origin} holds something that is no Kubernetes object: each needs apiVersion, kind and a name`,
    );
  });
}

/** Calls `use` with a private folder that holds `files`, and removes the folder afterwards. */
export async function withFiles<Result>(
  files: Record<string, string>,
  use: (folder: string) => Promise<Result>,
): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), 'eksbench-'));
  try {
    for (const [path, text] of Object.entries(files)) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), text);
    }
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export async function downloadObjects(world: World, download: Download, mirror?: string): Promise<KubeObject[]> {
  const files = await pMap(
    Object.entries(download.files),
    async ([path, sha256]) => [path, await downloadFile(world, fileUrl(download, path, mirror), sha256)] as const,
    { concurrency: 16 },
  );
  const { kustomize } = download;
  if (!kustomize) return files.flatMap(([path, text]) => parseObjects(text, path));
  const written = Object.entries(kustomize.resources ?? {}).map(([folder, resources]) => [
    `${folder}/kustomization.yaml`,
    JSON.stringify({ resources }),
  ]);
  const built = await withFiles(Object.fromEntries([...files, ...written]), (folder) =>
    world.execute('kubectl', ['kustomize', join(folder, kustomize.entry)]),
  );
  return parseObjects(built, kustomize.entry);
}
