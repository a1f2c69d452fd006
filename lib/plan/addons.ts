import { ADDONS } from '../addons/addons.ts';
import { choices } from '../config/suggest.ts';
import type { Planning } from './context.ts';
import type { Addon } from './plan.ts';
import { checkChart } from './services.ts';

/** The add-ons that the config lists, beyond those inferred from its jobs and nodes. */
export function planAddons({ config, target, notes }: Planning): Addon[] {
  const names = new Set<string>();
  const addons = config.value.addons.flatMap((addon, index): Addon[] => {
    const place = config.place.at('addons', index);
    const { name } = addon;
    const { helm, manifest, namespace } = { helm: undefined, manifest: undefined, namespace: undefined, ...addon };
    if (names.has(name)) place.report(`"${name}" is listed twice.`);
    names.add(name);
    if (helm && manifest) place.report('has both `helm` and `manifest`. Keep one.');
    if (namespace && !helm) place.at('namespace').report('is for a `helm` chart.');
    if (helm) {
      checkChart(helm, place.at('helm'));
      if (!helm.version && !/\.tgz$/.test(helm.chart))
        place.at('helm').report('needs a `version`, so that every run installs the same.');
      return [{ name, type: 'helm', helm, namespace }];
    }
    if (manifest) return [{ name, type: 'manifest', ...manifest }];
    if (!Object.hasOwn(ADDONS, name)) {
      place.report(
        `"${name}" is not built in, so it needs \`helm\` or \`manifest\`. ${choices(name, Object.keys(ADDONS))}`,
      );
    }
    return [{ name, type: 'builtin' }];
  });
  if (target === 'local' && addons.length) notes.add('Target local ignores `addons`.');
  return target === 'local' ? [] : addons;
}
