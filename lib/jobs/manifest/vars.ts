import type { Scalar } from '../../plan/plan.ts';
import { type KubeObject, mapStrings } from '../objects.ts';

const VARIABLE = /\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))/g;

/** Fields that hold text even when it looks like a number. */
function holdsText(path: string[]): boolean {
  const [owner = '', field = ''] = path.slice(-2);
  return (
    ['command', 'args', 'labels', 'annotations', 'matchLabels', 'selector', 'nodeSelector', 'values'].includes(owner) ||
    ['data', 'stringData', 'requests', 'limits'].includes(owner) ||
    path.at(-3) === 'plugins' ||
    ['value', 'name', 'image', 'nprocPerNode', 'subPath', 'key'].includes(field)
  );
}

/** Fills `$NAME` and `${NAME}` after parsing, so that a value cannot change the structure. Any other `$` stays. */
export function fillVars(objects: KubeObject[], vars: Record<string, Scalar>): KubeObject[] {
  return mapStrings(objects, (text, path) => {
    let alone = false;
    const filled = text.replace(VARIABLE, (found, braced?: string, bare?: string) => {
      const name = braced ?? bare ?? '';
      if (!Object.hasOwn(vars, name)) return found;
      alone = found === text;
      return String(vars[name]);
    });
    return alone && !holdsText(path) && /^(0|-?[1-9]\d*|true|false)$/.test(filled) ? JSON.parse(filled) : filled;
  });
}

/** Where a shell or the program itself may be meant to read a `$NAME`. */
const FREE_TEXT = ['command', 'args', 'annotations', 'data', 'stringData'];

/** Each variable that is left in a field which cannot hold it, and each image that is only a placeholder. */
export function unfilled(object: KubeObject): string[] {
  const problems: string[] = [];
  mapStrings(object, (text, path) => {
    const where = `${object.kind} ${path.join('.')}`;
    const free = path.some((key) => FREE_TEXT.includes(key)) || (path.at(-1) === 'value' && path.at(-3) === 'env');
    const [variable] = free ? [] : (text.match(VARIABLE) ?? []);
    if (variable) problems.push(`${where} is "${text}": give ${variable.replace(/[${}]/g, '')} a value under \`vars\``);
    else if (path.at(-1) === 'image' && !free && isPlaceholder(text)) {
      problems.push(`${where} is "${text}", a placeholder: put a real image there`);
    }
    return text;
  });
  return problems;
}

/** Anything that no registry could hold, such as `<image>` or `IMAGE_URI`: a repository has no capitals. */
function isPlaceholder(image: string): boolean {
  const repository = image.replace(/@.*|:[^/]*$/g, '').replace(/^[^/]*[.:][^/]*\//, '');
  return !/^[\w][\w.:/@-]*$/.test(image) || /[A-Z]/.test(repository);
}
