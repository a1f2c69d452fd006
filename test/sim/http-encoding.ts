const XML_ESCAPES = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '\r': '&#13;' };
export const element = (name, content) => `<${name}>${content}</${name}>`;
export const xmlText = (text) => String(text).replace(/[&<>\r]/g, (sign) => XML_ESCAPES[sign]);

const membersOf = (schema) => (schema.isUnitSchema() ? [] : [...schema.structIterator()]);
const definedEntries = (entries) => Object.fromEntries(entries.filter(([, value]) => value !== undefined));

/** A scalar that arrived as text. */
export function fromText(schema, text) {
  if (schema.isBooleanSchema()) return text === 'true';
  if (schema.isNumericSchema()) return Number(text);
  return schema.isTimestampSchema() ? new Date(text) : text;
}

/** Walks a value along its schema, renaming members and converting scalars in one direction. */
function mapJson(schema, value, direction) {
  if (value === undefined || value === null) return undefined;
  if (schema.isDocumentSchema()) return value;
  const inner = (item) => mapJson(schema.getValueSchema(), item, direction);
  if (schema.isListSchema()) return value.map(inner);
  if (schema.isMapSchema()) return definedEntries(Object.entries(value).map(([key, item]) => [key, inner(item)]));
  if (schema.isTimestampSchema()) return direction === 'in' ? new Date(value * 1000) : value.getTime() / 1000;
  if (!schema.isStructSchema() && !schema.isUnitSchema()) return value;
  return definedEntries(
    membersOf(schema).map(([name, member]) => {
      const wireName = member.getMergedTraits().jsonName ?? name;
      const [from, to] = direction === 'in' ? [wireName, name] : [name, wireName];
      return [to, mapJson(member, value[from], direction)];
    }),
  );
}

export const fromJson = (schema, text) => mapJson(schema, JSON.parse(text || '{}'), 'in');
export const toJson = (schema, value) => JSON.stringify(mapJson(schema, value, 'out'));

function readTree(schema, node, ec2) {
  if (node === undefined) return undefined;
  if (schema.isListSchema()) {
    const items = ec2 ? node : (node[schema.getValueSchema().getMergedTraits().xmlName ?? 'member'] ?? {});
    return Object.values(items).map((item) => readTree(schema.getValueSchema(), item, ec2));
  }
  if (!schema.isStructSchema() && !schema.isUnitSchema()) return fromText(schema, node);
  return definedEntries(
    membersOf(schema).map(([name, member]) => {
      const { xmlName = name, ec2QueryName = xmlName[0].toUpperCase() + xmlName.slice(1) } = member.getMergedTraits();
      return [name, readTree(member, node[ec2 ? ec2QueryName : xmlName], ec2)];
    }),
  );
}

/** A query protocol's form. EC2's dialect capitalizes names, and numbers a list's items without `member`. */
export function fromForm(schema, form, ec2) {
  const tree = {};
  for (const [key, value] of form) {
    const path = key.split('.');
    const last = path.pop();
    let node = tree;
    for (const part of path) {
      node[part] ??= {};
      node = node[part];
    }
    node[last] = value;
  }
  return readTree(schema, tree, ec2);
}

/** The content of a value's element. */
export function toXml(schema, value) {
  if (schema.isListSchema()) {
    const item = schema.getValueSchema();
    return value.map((each) => element(item.getMergedTraits().xmlName ?? 'member', toXml(item, each))).join('');
  }
  if (schema.isTimestampSchema()) return value.toISOString();
  if (!schema.isStructSchema() && !schema.isUnitSchema()) return xmlText(value);
  return membersOf(schema)
    .filter(([name]) => value[name] !== undefined)
    .map(([name, member]) => element(member.getMemberTraits().xmlName ?? name, toXml(member, value[name])))
    .join('');
}
