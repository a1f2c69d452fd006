import { Document, isScalar, Scalar, visit } from 'yaml';
import { isCredential } from '../config/secrecy.ts';
import { LITERAL } from '../config/template.ts';
import { type Mapping, mapLeaves, Written } from '../config/values.ts';
import { fillIn } from './draft.ts';

const SHORT_LISTS = ['zones', 'metrics', 'secrets'];

function toLeaf(leaf: unknown): unknown {
  if (leaf instanceof Written) return leaf.value;
  if (typeof leaf !== 'string') return leaf;
  if (isCredential(leaf)) return fillIn('this value without the credential that it held; name that under secrets');
  return leaf.replaceAll('${{', () => `\${{ ${LITERAL} }}`);
}

/** The config as YAML. What changed is a comment at its top, so that the list stays with the file. */
export function writeConfig(config: Mapping, changes: string[]): string {
  const document = new Document(mapLeaves(config, toLeaf), { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, node, path) {
      const { key } = path.at(-1) as { key?: unknown };
      node.flow =
        !node.items.length ||
        (isScalar(key) &&
          SHORT_LISTS.includes(String(key.value)) &&
          node.items.every((item) => item instanceof Scalar));
    },
  });
  const lines = changes.map((change) => `# - ${change.replace(/[\p{Cc}\u2028\u2029]/gu, ' ')}\n`);
  return `# Made by eksbench import.${lines.length ? ' Dropped or changed:' : ''}\n${lines.join('')}${document.toString({ lineWidth: 0, flowCollectionPadding: false })}`;
}
