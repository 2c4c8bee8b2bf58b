import { entriesOf } from '../../src/contract/decision.ts'
import { RequestClient } from '../../src/contract/request-client.ts'

const path = { type: 'string', description: 'A file.' }
export const TOOLS = [
  {
    name: 'read',
    description: 'Reads a file.',
    parameters: {
      type: 'object',
      properties: { path, limit: { type: 'integer', minimum: 1 } },
      required: ['path'],
      additionalProperties: false,
    },
  },
  {
    name: 'bash',
    description: 'Runs a command.',
    parameters: { type: 'object', properties: { command: { type: 'string' } }, required: ['command'] },
  },
]

export const user = (text) => ({ type: 'entry', role: 'user', text })
export const result = (text, back = 1, name = 'read') => ({ type: 'entry', role: 'result', name, text, back })
export const final = (text = 'Done.') => ({ kind: 'final', text })
export const read = (file = 'a.ts') => ({
  kind: 'action_proposal',
  actions: [{ name: 'read', arguments: { path: file } }],
})

/** A session that asks through the plugin's own client, for tests that need exact snapshots. */
export function sessionOn(
  daemon,
  { tools = TOOLS, system = 'You are a coding agent.', entries = [user('Fix the bug.')], ...fields } = {},
) {
  const client = new RequestClient(daemon.home)
  const session = {
    system: { type: 'system', text: system },
    catalog: { type: 'catalog', tools },
    entries,
    /** `queued` resolves with the first event, and `outcome` with the last. A step's decision joins the history. */
    ask(overrides = {}, signal = undefined) {
      const { system, catalog } = session
      const ask = {
        modelId: 'chatgpt',
        session: 'session',
        purpose: 'step',
        system,
        catalog,
        entries: [...session.entries],
        ...fields,
        ...overrides,
      }
      const queued = Promise.withResolvers()
      const events = []
      const outcome = (async () => {
        for await (const event of client.ask(ask, signal)) {
          events.push(event)
          queued.resolve(event)
        }
        const last = events.at(-1)
        if (last.type === 'decided' && ask.purpose === 'step') session.entries.push(...entriesOf(last.decision))
        return last
      })()
      return { queued: queued.promise, outcome, events }
    },
  }
  return session
}
