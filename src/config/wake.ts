import { z } from 'zod'

/** The keys of config.json for the dashboard, notifications and auto-wake. */
export const wakeConfigShape = {
  notifications: z.boolean().default(true).describe('Raises a desktop notification when a chat needs you.'),
  wake: z
    .strictObject({
      gapSeconds: z
        .number()
        .min(1)
        .max(3600)
        .default(10)
        .describe('The least time between two wakes of one chat. It doubles after each wake that brings no poll.'),
      firstCallSeconds: z
        .number()
        .min(1)
        .max(3600)
        .default(60)
        .describe('How long a woken chat may take to make its first call, before another wake is tried.'),
      maxPerHour: z.int().min(1).max(60).default(20).describe('The most wakes that one chat gets in an hour.'),
      maxMisses: z.int().min(1).max(10).default(3).describe('Wakes in a row with no poll, after which they stop.'),
    })
    .prefault({}),
}
export type WakeConfig = z.infer<z.ZodObject<typeof wakeConfigShape>>
