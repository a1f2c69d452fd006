import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';
import { SERVICES } from './http-protocols.ts';

const require = createRequire(import.meta.url);

/** Starts a server on a loopback port, or on a socket's path. `answer(request, body)` gives `{status, headers, body}`. */
export async function listen(answer, where = 0) {
  const server = createServer(async (request, response) => {
    const reply = async () => answer(request, await text(request));
    const { status = 200, headers, body } = await reply().catch((error) => ({ status: 500, body: error.stack }));
    response.writeHead(status, headers).end(body);
  });
  await once(typeof where === 'string' ? server.listen(where) : server.listen(where, '127.0.0.1'), 'listening');
  const close = () => {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  };
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}

/**
 * The simulated services over HTTP, for programs whose SDK is not ours to reach into. One address serves them all.
 * `callerOf(accessKeyId)` says who signed a request.
 */
export function serveAws(cloud, callerOf) {
  async function answer({ method, headers, url }, body) {
    const [accessKeyId, , region, name] = /Credential=([^,]+)/.exec(headers.authorization)[1].split('/');
    const service = SERVICES[name] ?? SERVICES[`${name} ${new URLSearchParams(body).get('Version')}`];
    if (!service) throw new Error(`The simulation does not serve ${name} over HTTP`);
    const [serviceId, client, protocol] = service;
    const sdk = require(`@aws-sdk/client-${client}`);
    const { operation, input } = protocol.read(sdk, { method, headers, body, url: new URL(url, 'http://127.0.0.1') });
    const type = { 'content-type': protocol.type };
    try {
      const output = await cloud.dispatch({ ...callerOf(accessKeyId), region }, serviceId, operation.name, input);
      return { headers: type, body: protocol.write(operation, output) };
    } catch (error) {
      if (!error.$metadata) throw error;
      return { status: error.$metadata.httpStatusCode, headers: type, body: protocol.writeError(sdk, error) };
    }
  }

  return listen((request, body) =>
    answer(request, body).catch((error) => {
      cloud.defects.push(error);
      throw error;
    }),
  );
}
