// Loaded on demand. Naming the two exports lets the bundler leave out the rest of the client.
export { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
