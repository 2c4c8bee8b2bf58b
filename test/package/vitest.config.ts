import { defineConfig } from 'vitest/config'

// The other tests drop this variable, but npm may need it to trust the registry.
const { NODE_EXTRA_CA_CERTS } = process.env
const { base } = await import('../../vitest.config.ts')
if (NODE_EXTRA_CA_CERTS) process.env.NODE_EXTRA_CA_CERTS = NODE_EXTRA_CA_CERTS

// Apart from `npm test`, since installing needs the npm registry.
export default defineConfig({ test: { ...base.test, include: ['test/package/*.check.ts'], testTimeout: 600_000 } })
