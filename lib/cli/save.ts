import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { InputError, messageOf } from '../runtime/errors.ts';
import { print, printable, printJson } from './output.ts';

/** Writes the file that `--out` names, and says where. `-` is standard output. */
export async function saveOutput(file: string, text: string, json: boolean | undefined): Promise<void> {
  if (file === '-') return json ? printJson(text) : void process.stdout.write(text);
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text);
  } catch (error) {
    throw new InputError(`--out ${file} cannot be written: ${messageOf(error)}`);
  }
  if (json) printJson({ file });
  else print(printable(file));
}
