import { z } from 'zod'
import { normalizeCode } from '../base/codes.ts'
import { unmaskedString } from './mask.ts'

/** Pass to `.meta()` for a key that a running daemon cannot apply. It keeps the old value and asks for a restart. */
export const NEEDS_RESTART = { needsRestart: true }

const PLACEHOLDER = /change[-_ ]?me|replace[-_ ]?(me|with)|placeholder|^your[-_ ].*[-_ ]here$|^<.*>$|^\$\{.*\}$/i
const NEW_SECRET = 'Use 16 or more random characters, such as the output of `openssl rand -hex 16`'

const secret = unmaskedString
  .min(16, { error: `is too short. ${NEW_SECRET}`, abort: true })
  .refine((value) => !PLACEHOLDER.test(value), { error: `is a placeholder. ${NEW_SECRET}`, abort: true })
const seconds = (fallback: number): z.ZodDefault<z.ZodNumber> => z.number().positive().max(604_800).default(fallback)
const port = (fallback: number): z.ZodDefault<z.ZodInt> => z.int().min(0).max(65_535).default(fallback)

export const coreConfigShape = {
  ownerPassword: secret.describe('Asked on the OAuth consent page.'),
  staticToken: secret
    .regex(/^[ -~]+$/, 'travels in an HTTP header. Use ASCII characters only')
    .describe('Bearer token for /brain-mcp, for clients that cannot use OAuth.'),
  port: port(7688).describe('The public listener. 0 picks a free port.').meta(NEEDS_RESTART),
  controlPort: port(7689).describe('The control listener. 0 picks a free port.').meta(NEEDS_RESTART),
  logLevel: z.enum(['debug', 'info', 'warn', 'error']).default('info').describe('The least that is logged.'),
  timeouts: z
    .strictObject({
      holdSeconds: seconds(25).describe('How long a poll waits for work before `idle`.'),
      stallSeconds: seconds(600).describe('Silence after which a claim may go to a spare Brain.'),
      noWorkerSeconds: seconds(120).describe('How long a request waits on a route that has no chat.'),
      requestSeconds: seconds(3600).describe('The longest that a request stays open.'),
      restSeconds: seconds(300).describe('Idle time of a route after which its chats are told to `rest`.'),
      turnSeconds: seconds(1200).describe('Age of a ChatGPT turn after which it gets no new request.'),
    })
    .prefault({}),
  journal: z
    .strictObject({
      retentionDays: z.number().positive().default(7).describe('How long ended requests are kept.'),
      maxMegabytes: z.number().min(8).default(512).describe('Past this size the oldest snapshots are dropped.'),
    })
    .prefault({}),
}
export type CoreConfig = z.infer<z.ZodObject<typeof coreConfigShape>>
export type Timeouts = CoreConfig['timeouts']

const name = z.string().trim().min(1).max(100)

export const routeSchema = z.strictObject({
  modelId: name.describe("The model's name in DSH."),
  reasoningEffort: name.describe("The effort's name in DSH. A model's first route gives its default."),
  bindingKey: secret.describe('The code that ties a chat to this route.'),
  contextWindow: z.int().min(1000).default(128_000).describe('Tokens, as told to DSH.'),
  chatBudget: z.int().min(1000).optional().describe('Tokens that a chat is trusted to hold. Default 1.6 x the window.'),
  stallSeconds: z.number().positive().max(604_800).optional().describe('Replaces `timeouts.stallSeconds`.'),
  pageBytes: z.int().min(2000).max(200_000).default(28_000).describe('The largest reply, in UTF-8 bytes.'),
  recall: z.boolean().default(false).describe('Whether a chat remembers tool results from its earlier turns.'),
  delivery: z.enum(['delta', 'full']).default('delta').describe('`full` sends the whole snapshot at every step.'),
  maskCredentials: z
    .boolean()
    .default(true)
    .describe('Whether private keys, API tokens and passwords in URLs are masked.'),
})

/** A route as model-bindings.json spells it. */
export type RouteInput = z.input<typeof routeSchema>

export interface Route extends z.infer<typeof routeSchema> {
  /** `modelId/reasoningEffort` */
  id: string
  chatBudget: number
}

function completeRoute(route: z.infer<typeof routeSchema>): Route {
  return {
    ...route,
    id: `${route.modelId}/${route.reasoningEffort}`,
    chatBudget: route.chatBudget ?? Math.round(route.contextWindow * 1.6),
  }
}

function checkRoutes(routes: Route[], context: z.RefinementCtx): void {
  routes.forEach((route, index) => {
    const refuse = (key: keyof Route, message: string): void =>
      context.addIssue({ code: 'custom', path: ['routes', index, key], message })
    const sameId = routes.findIndex(({ id }) => id === route.id)
    if (sameId < index) {
      refuse('modelId', `and reasoningEffort repeat routes[${sameId}]. Remove one route: several chats can share it`)
    }
    const sameKey = routes.findIndex(({ bindingKey }) => normalizeCode(bindingKey) === normalizeCode(route.bindingKey))
    if (sameKey < index) refuse('bindingKey', `repeats the key of routes[${sameKey}]. Give each route its own key`)
    if (route.chatBudget < route.contextWindow) {
      const fix = 'Raise chatBudget or lower contextWindow'
      refuse('chatBudget', `is below contextWindow (${route.contextWindow}), so a snapshot may not fit a chat. ${fix}`)
    }
  })
}

export const bindingsSchema = z
  .strictObject({ routes: z.array(routeSchema).min(1).max(200) })
  .transform(({ routes }, context): Route[] => {
    const complete = routes.map(completeRoute)
    checkRoutes(complete, context)
    return complete
  })
