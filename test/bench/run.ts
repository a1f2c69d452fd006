// `npm run bench [NAME…]`. Each benchmark measures both of its sides in this one run.
const ALL = ['startup', 'local', 'store', 'bundles', 'parse', 'cluster'];

const names = process.argv.length > 2 ? process.argv.slice(2) : ALL;
for (const name of names) {
  if (!ALL.includes(name)) throw new Error(`There is no benchmark ${name}. There are ${ALL.join(', ')}.`);
  const { measure } = await import(`./${name}.ts`);
  console.table(await measure());
}
