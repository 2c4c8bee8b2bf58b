import { defineConfig } from 'vitest/config'
import { base } from '../../vitest.config.ts'

// Apart from `npm test`: this takes screenshots for a person to look at.
export default defineConfig({
  test: {
    ...base.test,
    include: ['test/dashboard/*.check.ts'],
    globalSetup: 'test/dashboard/sheets.ts',
    maxWorkers: 1,
    testTimeout: 600_000,
  },
})
