import { createReadStream, existsSync, lstatSync, realpathSync, statSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { InputError, messageOf } from '../runtime/errors.ts';
import { allowanceFor } from './allowance.ts';
import { decode, type Project, READ_BYTES } from './project.ts';

/** The folder that a config's relative path names, or an InputError. */
export function folderBeside(config: string, path: string): string {
  const folder = resolve(dirname(config), path);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new InputError(`${folder} is not a folder`);
  return realpathSync(folder);
}

/** `results` is left out of a source folder that holds it, as `.git` is. */
export function diskProject(config: string, results?: string): Project {
  const read = async (path: string): Promise<string | undefined> => {
    const file = resolve(dirname(config), path);
    if (!existsSync(file)) return undefined;
    try {
      return await decode(createReadStream(file, { end: READ_BYTES }));
    } catch (error) {
      throw new InputError(`cannot read ${file}: ${messageOf(error)}`);
    }
  };
  // Read once, so that what is planned is what is stored, even if the file is being edited or is a pipe.
  let text: Promise<string | undefined> | undefined;

  return {
    name: config,
    read,
    async config() {
      text ??= read(basename(config));
      const found = await text;
      if (found === undefined) throw new InputError(`there is no file ${config}. \`eksbench init\` writes a starter.`);
      return found;
    },
    async copyFolder(path, into) {
      const count = allowanceFor(path);
      const skipped = results && existsSync(results) ? realpathSync(results) : undefined;
      const filter = (file: string): boolean => {
        const entry = lstatSync(file);
        if (file === skipped || basename(file) === '.git') return false;
        count(entry.size);
        return entry.isFile() || entry.isDirectory() || entry.isSymbolicLink();
      };
      await cp(folderBeside(config, path), into, { recursive: true, verbatimSymlinks: true, filter });
    },
  };
}
