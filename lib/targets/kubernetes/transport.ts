import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Clock } from '../../runtime/clock.ts';
import { messageOf, PermanentError } from '../../runtime/errors.ts';
import { type ClusterAccess, KubeError } from './api.ts';

export interface Request {
  method?: string;
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  signal?: AbortSignal;
  /** How long the answer may fall silent once it has begun; 0 is for ever. */
  silenceMs?: number;
}

/** Above the 30 s that the API server gives an admission webhook or an unreachable kubelet. */
const ANSWER_MS = 40_000;
const NETWORK_ATTEMPTS = 3;
const REFUSAL_PATIENCE_MS = 60_000;

/** Requests to one API server, with the official client's credentials and TLS settings. */
export class Transport {
  readonly server: string;
  readonly context: string;
  private readonly config: KubeConfig;
  private readonly access: ClusterAccess;
  private readonly clock: Clock;
  private pool?: { agent: RequestOptions['agent']; certificate: string };

  constructor(access: ClusterAccess, clock: Clock) {
    this.access = access;
    this.clock = clock;
    this.config = loadConfig(access);
    this.server = this.config.getCurrentCluster()?.server ?? '';
    this.context = access.type === 'eks' ? access.server : this.config.getCurrentContext();
  }

  /** The kubeconfig, with a token that is good now. */
  async authorized(): Promise<KubeConfig> {
    if (this.access.type === 'eks') this.config.users = [{ name: 'eksbench', token: await this.access.token() }];
    return this.config;
  }

  async json<Value>(request: Request): Promise<Value> {
    return JSON.parse(await text(await this.open(request))) as Value;
  }

  /** The body of a successful answer. */
  async open(request: Request): Promise<IncomingMessage> {
    const giveUpAt = this.clock.now() + REFUSAL_PATIENCE_MS;
    for (let attempt = 1; ; attempt++) {
      let pauseMs = Math.min(100 * 2 ** attempt, 5000);
      const response = await this.send(request).catch((error: unknown) => {
        // A pooled connection is often dead after a Lambda has been frozen.
        if (attempt < NETWORK_ATTEMPTS && !request.signal?.aborted && !isTimeout(error)) return undefined;
        throw new Error(`cannot reach Kubernetes at ${this.server}: ${messageOf(error)}`, { cause: error });
      });
      if (response) {
        const status = response.statusCode ?? 0;
        if (status < 300) return response;
        const refusal = new KubeError(status, explain(status, await text(response)));
        if (!this.isPassing(refusal) || this.clock.now() > giveUpAt) throw refusal;
        pauseMs = Math.max(pauseMs, Math.min(Number(response.headers['retry-after']) || 0, 10) * 1000);
      }
      await this.clock.sleep(pauseMs, request.signal);
    }
  }

  /** A new access entry takes a while to reach every API server. A 403 from admission or a quota is final. */
  private isPassing({ status, message }: KubeError): boolean {
    const unknownCaller = status === 401 || (status === 403 && /User ".*" cannot /.test(message));
    return status === 429 || (this.access.type === 'eks' && unknownCaller);
  }

  private async send(request: Request): Promise<IncomingMessage> {
    const { method = 'GET', body, contentType = 'application/json', signal, silenceMs = ANSWER_MS } = request;
    const payload = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    const headers = payload ? { 'content-type': contentType, 'content-length': payload.length } : {};
    const options: RequestOptions = { method, signal, headers: { 'user-agent': 'eksbench', ...headers } };
    await (await this.authorized()).applyToHTTPSOptions(options);
    options.agent = this.reuse(options);
    const url = new URL(this.server.replace(/\/$/, '') + request.path);
    for (const [name, value] of Object.entries(request.query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    return new Promise((resolve, reject) => {
      const call = (url.protocol === 'http:' ? http : https).request(url, { ...options, timeout: ANSWER_MS });
      call.on('timeout', () => call.destroy(Object.assign(new Error('no answer in time'), { code: 'ETIMEDOUT' })));
      call.on('error', reject).on('response', (response) => {
        call.setTimeout(silenceMs);
        resolve(response);
      });
      call.end(payload);
    });
  }

  /** The library makes an agent for each request, which would cost a TLS handshake each time. */
  private reuse({ agent, cert }: RequestOptions): RequestOptions['agent'] {
    const certificate = String(cert);
    if (this.pool?.certificate !== certificate) {
      this.pool = { agent: Object.assign(agent as http.Agent, { keepAlive: true }), certificate };
    }
    return this.pool.agent;
  }
}

const isTimeout = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === 'ETIMEDOUT';

function explain(status: number, body: string): string {
  try {
    return (JSON.parse(body) as { message?: string }).message ?? `HTTP ${status}`;
  } catch {
    return `HTTP ${status}: ${body.trim().slice(0, 200)}`;
  }
}

function loadConfig(access: ClusterAccess): KubeConfig {
  const config = new KubeConfig();
  if (access.type === 'eks') {
    const cluster = { name: 'eks', server: access.server, caData: access.certificateAuthority, skipTLSVerify: false };
    config.loadFromClusterAndUser(cluster, { name: 'eksbench' });
    return config;
  }
  try {
    config.loadFromDefault(undefined, true);
  } catch (error) {
    if (error instanceof TypeError) throw new PermanentError('the kubeconfig is empty, or is not a kubeconfig');
    // A YAML error goes on to quote the file, which holds credentials.
    throw new PermanentError(`cannot read the kubeconfig: ${messageOf(error).split('\n')[0]}`);
  }
  // With no kubeconfig the library invents this context, for localhost:8080.
  if (config.getCurrentContext() === 'loaded-context') {
    throw new PermanentError('there is no kubeconfig: set KUBECONFIG, or write ~/.kube/config');
  }
  if (access.context) config.setCurrentContext(access.context);
  const context = config.getCurrentContext();
  if (!config.getCurrentCluster()) {
    throw new PermanentError(
      context
        ? `the kubeconfig has no cluster for the context "${context}": check KUBECONFIG`
        : 'the kubeconfig has no current context: choose one with `kubectl config use-context`',
    );
  }
  return config;
}
