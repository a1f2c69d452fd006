import JSON5 from 'json5';
import { LIMITS } from '../config/limits.ts';
import { Problems } from '../config/problems.ts';
import { readYaml } from '../config/yaml.ts';
import { itemsOf } from '../plan/manifest-files.ts';
import { InputError } from '../runtime/errors.ts';

const STRING_OR_COMMENT = /('(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|\/\/.*)|#.*/g;

/** A params file is Jsonnet that holds only data: JSON5, but for its # comments. */
function readJsonnet(text: string, file: string): string {
  try {
    return JSON.stringify(JSON5.parse(text.replace(STRING_OR_COMMENT, '$1')));
  } catch (error) {
    const { lineNumber = 1, columnNumber = 1 } = error as { lineNumber?: number; columnNumber?: number };
    throw new InputError(
      `${file}:${lineNumber}:${columnNumber}: only plain data can be imported from Jsonnet. Evaluate it first: jsonnet ${file} > params.json`,
    );
  }
}

/** The documents of a file to import, with Kubernetes Lists opened. */
export function readDocuments(text: string, file: string): unknown[] {
  const isJsonnet = /\.(lib|j)sonnet$/i.test(file) && text.trim() && text.length <= LIMITS.fileBytes;
  const problems = new Problems();
  const documents = readYaml(isJsonnet ? readJsonnet(text, file) : text, file, problems, 'kubernetes');
  if (problems.any) throw problems.error();
  if (!documents.length) throw new InputError(`${file} is empty.`);
  return documents.flatMap(({ value }) => itemsOf(value));
}
