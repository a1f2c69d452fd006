import { basename } from 'node:path';
import { type ImportFile, importFiles } from '../import/import.ts';
import { InputError } from '../runtime/errors.ts';
import { diskProject } from '../source/disk-project.ts';
import { EXIT, print, printJson, warn } from './output.ts';

const readBeside = (file: string, name: string): Promise<string | undefined> => diskProject(file).read(basename(name));

async function readGiven(name: string): Promise<ImportFile> {
  const text = await readBeside(name, name);
  if (text === undefined) throw new InputError(`There is no file ${name}.`);
  return { name, text };
}

export async function main(paths: string[], options: { json?: boolean }): Promise<number> {
  const imported = await importFiles(await Promise.all(paths.map(readGiven)), readBeside);
  if (options.json) printJson(imported);
  else print(imported.config);

  const list = (title: string, lines: string[]): void => {
    if (lines.length) warn([title, ...lines.map((line) => `  ${line}`)].join('\n'));
  };
  // On a terminal, the config's own header has just said it.
  if (!process.stdout.isTTY) list('Dropped or changed:', imported.changes);
  list('Before `eksbench plan` accepts it:', imported.remaining);
  return EXIT.ok;
}
