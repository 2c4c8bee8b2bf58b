import { defineConfig } from 'vitest/config'
import { base } from '../../vitest.config.ts'

// Apart from `npm test`: this records a fixture, once for each released format.
export default defineConfig({ test: { ...base.test, include: ['test/journal/*.check.ts'] } })
