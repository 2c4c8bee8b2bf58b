import { z } from 'zod'
import { LIMITS } from '../config/limits.ts'
import { checkArguments } from './check-arguments.ts'
import { type Action, DECISION_KINDS, type Decision, READONLY_ACTIONS } from './decision.ts'
import { withoutIdleArguments } from './dsh-arguments.ts'
import { lenient, unpack } from './lenient.ts'
import { withinNesting } from './nesting.ts'
import type { Tool } from './snapshot.ts'

export interface DecisionRules {
  tools: readonly Tool[]
  finalOnly: boolean
  /** In an `action_proposal`. The default is what DSH may be handed at once. */
  maxActions?: number
}

/** `misused`: the catalog's actions that were given wrong arguments. */
export type DecisionCheck = { ok: true; decision: Decision } | { ok: false; problems: string[]; misused?: Tool[] }

const isObject = (value: unknown): boolean => typeof value === 'object' && value !== null && !Array.isArray(value)

const submissionSchema = z.object({
  kind: z.enum(DECISION_KINDS, `must be one of ${DECISION_KINDS.join(', ')}`),
  text: z.string('must be a string').nullish(),
  actions: z
    .array(
      z.object(
        {
          name: z.string('must be the name of an action in the catalog'),
          arguments: z
            .preprocess(
              unpack,
              z
                .custom<Record<string, unknown>>(isObject, 'must be an object, or a string holding a JSON object')
                .refine(withinNesting, `may nest at most ${LIMITS.nesting} levels`),
            )
            .default({}),
        },
        'must be {name, arguments}',
      ),
      'must be a list of {name, arguments}',
    )
    .nullish(),
})

const lenientSubmission = lenient(submissionSchema)

function kindProblem(
  { kind, text, actions }: Decision,
  { finalOnly, maxActions = 1 }: DecisionRules,
): string | undefined {
  if (kind === 'final') {
    if (actions.length > 0) return 'final takes no actions. Leave them out, or use action_proposal or readonly_batch.'
    return text ? undefined : 'final needs text: the answer for the user.'
  }
  if (finalOnly) return 'This request takes only kind "final", with the answer in text.'
  if (kind === 'action_proposal') {
    if (actions.length >= 1 && actions.length <= maxActions) return undefined
    const allowed = maxActions === 1 ? 'exactly one action' : `1 to ${maxActions} actions`
    return `action_proposal takes ${allowed}, not ${actions.length}.${actions.length > 0 ? ' Propose the rest later.' : ''}`
  }
  if (actions.length < 1 || actions.length > LIMITS.actions) {
    return `readonly_batch takes 1 to ${LIMITS.actions} actions, not ${actions.length}.`
  }
  const other = actions.find((action) => !READONLY_ACTIONS.includes(action.name))
  if (!other) return undefined
  return `readonly_batch takes only ${READONLY_ACTIONS.join(', ')}. For ${quote(other.name)}, use action_proposal.`
}

const quote = (name: string): string => JSON.stringify(name.slice(0, 80))

/** The action as it was meant, and its problems. */
function checkAction(sent: Action, index: number, tools: readonly Tool[]): { action: Action; problems: string[] } {
  const tool = tools.find(({ name }) => name === sent.name)
  if (!tool) {
    const known = tools.map(({ name }) => name).join(', ') || 'no actions, so answer with kind "final"'
    const problem = `actions[${index}].name: ${quote(sent.name)} is not in the catalog. It has: ${known}`
    return { action: sent, problems: [problem] }
  }
  const { value, problems } = checkArguments(tool.parameters, withoutIdleArguments(tool, sent.arguments))
  return { action: { ...sent, arguments: value }, problems: problems.map((p) => `actions[${index}].arguments${p}`) }
}

/** The one judge of a decision, used by the gateway and again by the plugin. Each problem says how to repair it. */
export function checkDecision(submission: unknown, rules: DecisionRules): DecisionCheck {
  const parsed = lenientSubmission.safeParse(submission)
  if (!parsed.success) {
    return { ok: false, problems: parsed.error.issues.map((i) => `${z.core.toDotPath(i.path)} ${i.message}.`) }
  }
  const { kind, text, actions } = parsed.data
  const decision: Decision = { kind, ...(text?.trim() ? { text } : {}), actions: actions ?? [] }
  if (Buffer.byteLength(JSON.stringify(decision)) > LIMITS.decisionBytes) {
    return { ok: false, problems: [`A decision may hold ${LIMITS.decisionBytes} bytes. Do the work in smaller steps.`] }
  }
  const wrongKind = kindProblem(decision, rules)
  if (wrongKind) return { ok: false, problems: [wrongKind] }
  const checks = decision.actions.map((action, index) => checkAction(action, index, rules.tools))
  const problems = checks.flatMap((check) => check.problems)
  const wrong = checks.filter((check) => check.problems.length > 0).map(({ action }) => action.name)
  if (problems.length > 0)
    return { ok: false, problems, misused: rules.tools.filter(({ name }) => wrong.includes(name)) }
  return { ok: true, decision: { ...decision, actions: checks.map((check) => check.action) } }
}
