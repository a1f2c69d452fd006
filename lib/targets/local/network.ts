import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';

export const HOST = '127.0.0.1';

/** Ports that are free now. All are held at once, so they differ. */
export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, HOST));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

export async function isListening(port: number): Promise<boolean> {
  const socket = connect(port, HOST);
  const open = await once(socket, 'connect').then(
    () => true,
    () => false,
  );
  socket.destroy();
  return open;
}

/** As a Kubernetes probe judges it. */
export async function answers(port: number, path: string): Promise<boolean> {
  const options = { redirect: 'manual', signal: AbortSignal.timeout(1000) } as const;
  const response = await fetch(`http://${HOST}:${port}/${path.replace(/^\//, '')}`, options).catch(() => undefined);
  await response?.body?.cancel();
  return response !== undefined && response.status < 400;
}
