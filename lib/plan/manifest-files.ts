import { IMAGE } from '../config/parts.ts';
import type { Place } from '../config/problems.ts';
import { refuseCredentials } from '../config/read.ts';
import { show } from '../config/secrecy.ts';
import { type Budget, UNRESOLVED } from '../config/template.ts';
import { isMapping, isScalar, type Mapping, mapLeaves, type Path, unwrapped, valueAt } from '../config/values.ts';
import { readYaml, type YamlDocument } from '../config/yaml.ts';
import type { KubeObject } from '../jobs/objects.ts';
import { InputError } from '../runtime/errors.ts';

export type ReadFile = (relativePath: string) => Promise<string | undefined>;

export const VARIABLE = /\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))/g;
/** Parsing a byte costs far more than copying one. */
const PARSING_WEIGHT = 16;
const FREE_TEXT = /^(command|args|value|annotations|data|stringData)$/;
const TEXT = /^(labels|matchLabels|nodeSelector|values|name|namespace|image)$/;
/** The `value` and `values` that hold numbers: exit codes, and an autoscaler's steps. */
const NUMBERS = /\.(onExitCodes|exitCodes)\.values\.\d+$|\.scale(Up|Down)\.policies\.\d+\.value$/;
const COUNT =
  /^(replicas|m(in|ax)Replicas|numNodes|parallelism|completions|slotsPerWorker|minAvailable|backoffLimit|containerPort)$/;

/** Whether a `$` may stay in this field, for a shell or a program to read. */
export const isFreeText = (path: Path): boolean => path.some((key) => FREE_TEXT.test(String(key)));

/** The objects of a Kubernetes List, or else the document itself. */
export const itemsOf = (value: unknown): unknown[] =>
  isMapping(value) && value.kind === 'List' && Array.isArray(value.items) ? value.items : [value];

function wantsText(path: Path): boolean {
  if (NUMBERS.test(path.join('.'))) return false;
  const last = path.slice(-2).map(String);
  return isFreeText(path) || last.some((key) => TEXT.test(key)) || last[1] === 'nprocPerNode';
}

/** As envsubst and kubectl would give it, except that a value never changes the structure. */
function fill(document: YamlDocument, vars: Mapping, used: Set<string>, budget: Budget): unknown {
  return mapLeaves(document.value, (leaf, path) => {
    budget.spend(String(leaf).length + String(path.at(-1)).length, document.place);
    if (typeof leaf !== 'string') return isScalar(leaf) && wantsText(path) ? String(leaf) : unwrapped(leaf);
    const unfilled: string[] = [];
    const text = leaf.replace(VARIABLE, (whole, braced?: string, bare?: string) => {
      const name = braced ?? bare ?? '';
      if (!Object.hasOwn(vars, name)) unfilled.push(name);
      else used.add(name);
      const value = Object.hasOwn(vars, name) ? String(vars[name] ?? '') : whole;
      budget.spend(value.length, document.place);
      return value;
    });
    const place = document.place.at(...path);
    if (unfilled.length && !isFreeText(path)) {
      place.report(`$${unfilled[0]} is not filled, and this field cannot hold it. Set ${unfilled[0]} under \`vars\`.`);
    } else if (path.at(-1) === 'image' && !isFreeText(path) && !IMAGE.test(text)) {
      place.report(
        `${show(text)} is a placeholder, not an image. Name a real one, or set \`image\` on the experiment.`,
      );
    }
    const isTyped = COUNT.test(String(path.at(-1))) || (text !== leaf && !document.isQuoted(path) && !wantsText(path));
    return isTyped && /^(0|[1-9]\d{0,14}|true|false)$/.test(text) ? JSON.parse(text) : text;
  });
}

function withImage(document: YamlDocument, image: string): YamlDocument {
  const isOpen = (leaf: unknown, path: Path): boolean =>
    path.at(-1) === 'image' && !isFreeText(path) && !IMAGE.test(String(leaf));
  return { ...document, value: mapLeaves(document.value, (leaf, path) => (isOpen(leaf, path) ? image : leaf)) };
}

function inline(objects: Mapping[], owner: Place): YamlDocument[] {
  const placeOf = (index: number): Place => (objects.length > 1 ? owner.at('manifest', index) : owner.at('manifest'));
  return objects.map((value, index) => ({ value, place: placeOf(index), isQuoted: () => false }));
}

/** The users' manifests of one config. Each file is read once, however many cases use it. */
export class ManifestFiles {
  private readonly files = new Map<string, YamlDocument[] | string>();
  private readonly readFile: ReadFile;
  private readonly budget: Budget;
  private readonly notes: Set<string>;

  constructor(readFile: ReadFile, budget: Budget, notes: Set<string>) {
    this.notes = notes;
    this.readFile = readFile;
    this.budget = budget;
  }

  /** The objects with `vars` filled in. `image` takes the place of placeholder images. `owner` holds the `manifest` key. */
  async objects(
    manifest: string | Mapping[],
    vars: Mapping,
    owner: Place,
    image?: string,
  ): Promise<KubeObject[] | undefined> {
    const { problems } = owner.file;
    const documents = typeof manifest === 'string' ? await this.file(manifest, owner) : inline(manifest, owner);
    if (typeof documents === 'string') return owner.at('manifest').report(documents);

    if (Object.values(vars).includes(UNRESOLVED)) return undefined;
    const before = problems.reports;
    for (const [name, value] of Object.entries(vars)) {
      if (value !== null && !isScalar(value))
        owner.at('vars', name).report(`${show(value)} is not allowed. Expected text or a number.`);
    }
    const used = new Set<string>();
    const objects = documents.flatMap((document) => {
      const items = itemsOf(fill(image ? withImage(document, image) : document, vars, used, this.budget));
      for (const item of items) this.check(item, document.place);
      return items as KubeObject[];
    });
    for (const name of Object.keys(vars).filter((each) => !used.has(each))) {
      this.notes.add(`\`vars\` sets ${show(name)}, which the manifest does not use.`);
    }
    return problems.reports === before ? objects : undefined;
  }

  private check(object: unknown, place: Place): void {
    const metadata = valueAt(object, ['metadata']);
    if (isMapping(metadata) && typeof metadata.generateName === 'string' && !metadata.name) {
      metadata.name = metadata.generateName.replace(/-$/, '');
      delete metadata.generateName;
    }
    for (const field of ['apiVersion', 'kind', 'metadata.name']) {
      if (typeof valueAt(object, field.split('.')) !== 'string') place.report(`a Kubernetes object needs ${field}.`);
    }
    if (valueAt(object, ['kind']) === 'Secret') {
      place.report(
        'a Secret here would be stored with the results. Remove it, and name its values under `secrets` in the config.',
      );
    }
  }

  private async file(path: string, owner: Place): Promise<YamlDocument[] | string> {
    const documents = this.files.get(path) ?? (await this.read(path, owner));
    this.files.set(path, documents);
    return documents;
  }

  private async read(path: string, owner: Place): Promise<YamlDocument[] | string> {
    const text = await this.readFile(path).catch((error: unknown) => {
      if (error instanceof InputError) return error;
      throw error;
    });
    if (text instanceof Error) return text.message;
    if (text === undefined) return `${show(path)} does not exist. Paths are relative to the config.`;
    this.budget.spend(text.length * PARSING_WEIGHT, owner);
    const documents = readYaml(text, path, owner.file.problems, 'kubernetes');
    refuseCredentials(text, path, owner.file.problems);
    return documents.length ? documents : `${show(path)} is empty.`;
  }
}
