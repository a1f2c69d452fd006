import { addAbortSignal, Readable } from 'node:stream';
import type { KubeConfig, V1Status } from '@kubernetes/client-node';
import { WebSocketHandler } from '@kubernetes/client-node/dist/web-socket-handler.js';
import type { ContainerRef } from './api.ts';

/** What is used of the `ws` package's socket. */
interface Socket {
  pause(): void;
  resume(): void;
  terminate(): void;
  send(data: Buffer, sent: (error?: Error) => void): void;
  on(event: 'close', listener: () => void): void;
}

const { StdinStream, StdoutStream, StderrStream, StatusStream, CloseStream } = WebSocketHandler;

/** The library's own Exec has no back pressure, and takes a dropped connection for the end of the output. */
export async function execIn(
  config: KubeConfig,
  { namespace, pod, container }: ContainerRef,
  command: string[],
  { stdin, signal }: { stdin?: Readable; signal?: AbortSignal },
): Promise<Readable> {
  const query = new URLSearchParams({ container, stdout: 'true', stderr: 'true', stdin: String(Boolean(stdin)) });
  for (const word of command) query.append('command', word);
  let socket: Socket | undefined;
  let stderr = '';
  let status: V1Status | undefined;
  const stdout = new Readable({
    read: () => socket?.resume(),
    destroy(error, done) {
      socket?.terminate();
      stdin?.destroy();
      done(error);
    },
  });
  // It can fail before its reader has begun, who then still finds the error.
  stdout.on('error', () => {});
  if (signal) addAbortSignal(signal, stdout);

  const receive = (channel: number, bytes: Buffer): boolean => {
    if (bytes.length === 0) return true;
    if (channel === StdoutStream && !stdout.push(bytes)) socket?.pause();
    if (channel === StderrStream) stderr = (stderr + bytes.toString()).slice(-1000);
    if (channel === StatusStream) status = JSON.parse(bytes.toString()) as V1Status;
    return true;
  };
  const finish = (): void => {
    if (status?.status === 'Success') stdout.push(null);
    else stdout.destroy(new Error(stderr.trim() || status?.message || `the connection to pod ${pod} was lost`));
  };
  const start = (opened: Socket): void => {
    socket = opened;
    if (stdout.destroyed) opened.terminate();
    opened.on('close', finish);
    if (stdin) feed(opened, stdin).catch((error: Error) => stdin.errored && stdout.destroy(error));
  };
  new WebSocketHandler(config)
    .connect(`/api/v1/namespaces/${namespace}/pods/${pod}/exec?${query}`, null, receive)
    .then(start, ({ message }: { message: string }) => stdout.destroy(new Error(`exec in pod ${pod}: ${message}`)));
  return stdout;
}

async function feed(socket: Socket, stdin: Readable): Promise<void> {
  const send = (frame: Buffer): Promise<void> =>
    new Promise((resolve, reject) => socket.send(frame, (error) => (error ? reject(error) : resolve())));
  for await (const chunk of stdin) await send(Buffer.concat([Buffer.of(StdinStream), chunk]));
  await send(Buffer.of(CloseStream, StdinStream));
}
