import { writeFileSync } from 'node:fs';
import { jsonSchema } from '../lib/config/json-schema.ts';

writeFileSync(new URL('../schema/eksbench.schema.json', import.meta.url), JSON.stringify(jsonSchema()));
