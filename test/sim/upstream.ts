/** The internet, and the programs of the kubectl layer. */
export function upstream() {
  const internet = {
    /** Bodies by URL. */
    files: new Map(),
    fetch: (url) =>
      internet.files.has(url) ? new Response(internet.files.get(url)) : new Response('', { status: 404 }),
  };
  return { internet, programs: {} };
}
