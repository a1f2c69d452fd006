import * as z from 'zod';
import { experiment } from './experiment.ts';
import * as is from './fields.ts';
import { settingsShape } from './schema.ts';
import { isMapping, type Mapping, mappingsIn } from './values.ts';

/** The schema for editors. Where the config's reader forgives a spelling, this offers the plain one. */
export function jsonSchema(): Mapping {
  const whole = is.section({ ...settingsShape, experiments: is.filledList(experiment) });
  const schema: Mapping = z.toJSONSchema(whole, {
    io: 'input',
    target: 'draft-7',
    unrepresentable: 'any',
  });
  for (const node of [...mappingsIn(schema)]) {
    delete node.propertyNames;
    if (!isMapping(node.properties)) continue;
    if (node.additionalProperties === false) node.patternProperties = { '^x-': {} };
    for (const [key, property] of Object.entries(node.properties)) {
      const { description, default: _, ...rest } = property as Mapping;
      const takesText = [rest.type].flat().includes('string') && !rest.enum;
      const forms = Array.isArray(rest.anyOf) ? rest.anyOf : [rest];
      node.properties[key] = {
        description,
        ...(takesText ? rest : { anyOf: [...forms, { $ref: '#/definitions/expression' }] }),
      };
    }
  }
  const expression = { type: 'string', pattern: '\\$\\{\\{' };
  return { ...schema, title: 'eksbench config', definitions: { expression } };
}
