import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Plan } from '../plan/plan.ts';
import { sourceKey } from '../results/layout.ts';
import type { Environment } from '../results/record.ts';
import { InputError } from '../runtime/errors.ts';
import { allValues, resolveSecrets } from '../secrets/resolve.ts';
import type { RunRef } from '../targets/target.ts';
import { archiveOf } from './archive.ts';
import { folderInPlace } from './in-place.ts';
import { type Project, SOURCE_BYTES } from './project.ts';
import { copyFromS3 } from './s3-folder.ts';

async function tokenOf({ world }: RunRef, plan: Plan, name: string | undefined): Promise<string | undefined> {
  const secrets = plan.secrets.filter((secret) => secret.name === name);
  if (secrets.some(({ from }) => from === 'existing')) {
    throw new InputError(
      `secret ${name}: source is fetched outside the cluster, so a token comes from env or secretsManager`,
    );
  }
  return allValues(await resolveSecrets(world, secrets))[0]?.trim();
}

/** Fetches every source once, so that all of a run's trials see the same files and one commit. */
export async function bundleSources(run: RunRef, plan: Plan, project: Project): Promise<void> {
  if (plan.sources.length === 0 || folderInPlace(plan) !== undefined) return;
  const commits: Environment = {};
  const archive = await archiveOf(async (folder) => {
    for (const source of plan.sources) {
      const into = join(folder, source.into);
      if (source.type === 'folder') await project.copyFolder(source.path, into);
      if (source.type === 's3') await copyFromS3(run.world, source.url, into);
      if (source.type !== 'git') continue;
      const { checkOut } = await import('./git.ts');
      const fact = commits.commit ? `commit:${source.into || source.url}` : 'commit';
      commits[fact] = await checkOut(run.world, source, await tokenOf(run, plan, source.token), into);
      if (existsSync(join(into, '.gitmodules'))) {
        plan.notes.push(
          `The submodules of ${source.url} are not fetched. List each as a source of its own, with \`into\`.`,
        );
      }
    }
  });
  if (archive.length > SOURCE_BYTES) throw new InputError(`the sources come to over ${SOURCE_BYTES / 1024 / 1024} MiB`);
  await run.world.results.blobs.put(sourceKey(run.id), archive);
  if (commits.commit) await run.state.put('environment/source', commits);
}
