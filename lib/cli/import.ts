import { basename } from 'node:path';
import { importFiles } from '../import/import.ts';
import { diskProject } from '../source/disk-project.ts';
import { EXIT, print, printJson, warn } from './output.ts';

export async function main(paths: string[], options: { json?: boolean }): Promise<number> {
  const files = await Promise.all(paths.map(async (name) => ({ name, text: await diskProject(name).config() })));
  const imported = await importFiles(files, (file, name) => diskProject(file).read(basename(name)));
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
