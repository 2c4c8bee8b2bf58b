import type { AccessStatus } from './access.ts'

// The dashboard's page bundles this file, so it imports only types.

export const UNREACHABLE = 'ChatGPT cannot reach the daemon'

/** Why no chat can call, whatever message it is sent. The status's `problems` hold the fix. */
export function whyUnreachable({ tunnel, staleConnector }: AccessStatus): string | undefined {
  if (tunnel && tunnel.state !== 'up') return `The tunnel is ${tunnel.state}.`
  return staleConnector ? 'The public URL has changed, so the connector must be made again.' : undefined
}
