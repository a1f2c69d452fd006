import { InputError } from '../runtime/errors.ts';
import { SOURCE_BYTES, SOURCE_FILES } from './project.ts';

/** Gives a function to call with each file's size. It refuses a source as soon as it passes a limit. */
export function allowanceFor(source: string): (size: number) => void {
  let [bytes, files] = [0, 0];
  return (size) => {
    bytes += size;
    files += 1;
    if (bytes <= SOURCE_BYTES && files <= SOURCE_FILES) return;
    const limit = `${SOURCE_BYTES / 1024 / 1024} MiB or ${SOURCE_FILES} files`;
    throw new InputError(`source ${source} is over ${limit}. Put data in \`storage\`, and dependencies in the image.`);
  };
}
