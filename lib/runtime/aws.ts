export interface ClientOptions {
  region?: string;
}

/** Gives the one SDK client of a class: `world.aws(EKSClient)`. So a program loads only the clients that it names. */
export type AwsClients = <Client>(type: new (options: ClientOptions) => Client, options?: ClientOptions) => Client;

export function awsClients(defaults: object = {}): AwsClients {
  const made = new Map<unknown, Map<string, unknown>>();
  return <Client>(type: new (options: ClientOptions) => Client, options: ClientOptions = {}): Client => {
    const byOptions = made.get(type) ?? new Map<string, unknown>();
    made.set(type, byOptions);
    const key = JSON.stringify(options);
    if (!byOptions.has(key)) byOptions.set(key, new type({ ...defaults, ...options }));
    return byOptions.get(key) as Client;
  };
}
