// A stand-in for DSH 0.2, which the tests cannot install. The shapes follow its source; the words are our own.
import { randomUUID } from 'node:crypto'
import { vi } from 'vitest'
import { PLUGIN } from '../support/dsh.ts'

/** The built plugin's adapter. `ctx` is what the host has beside `llm`. */
export async function adapterOn({ home }, ctx = {}) {
  vi.stubEnv('DSH_FUSION_HOME', home)
  const registerAdapter = vi.fn()
  const { apply } = await import(PLUGIN.href)
  apply({ llm: { registerAdapter }, ...ctx })
  vi.unstubAllEnvs()
  return registerAdapter.mock.calls[0][1]
}

const WORDS = 'the session keeps each workspace file until its owner asks for another result, so check paths first'
/** Prose of a given length, which no other `subject` shares. */
const prose = (subject, length) =>
  `${subject}: ${`${WORDS} and then go on with ${subject}. `.repeat(80)}`.slice(0, length)

function tool(name, length, required, optional = []) {
  const field = (key) => [key, { type: 'string', description: prose(`${name} ${key}`, 140) }]
  const properties = Object.fromEntries([...required, ...optional].map(field))
  return { name, description: prose(name, length), parameters: { type: 'object', properties, required } }
}

const ESCALATION = ['sandbox_permissions', 'justification']
/** As Web's: 33 actions, in about 42,000 characters of indented JSON. */
export const WEB_TOOLS = [
  tool('apply_patch', 450, ['input'], ESCALATION),
  tool('ask_user_question', 250, ['questions'], ['id', 'question', 'header', 'options', 'multi_select']),
  tool('bash', 900, ['description', 'command'], ['timeoutMs', 'workdir', 'run_in_background', ...ESCALATION]),
  tool('edit', 60, ['file_path', 'old_string', 'new_string'], ['replace_all', ...ESCALATION]),
  tool('glob', 350, ['pattern'], ['path']),
  tool('grep', 210, ['pattern'], ['path', 'include']),
  tool('job_output', 120, ['job_id'], ['wait', 'timeout_ms']),
  tool('read', 60, ['file_path'], ['offset', 'limit']),
  tool('todo_write', 700, ['todos'], ['content', 'status']),
  tool('write', 60, ['file_path', 'content'], ESCALATION),
  ...Array.from({ length: 23 }, (_, index) => tool(`rarely_used_${index}`, 550, ['subject_id'], ['reason'])),
]
export const WEB_SYSTEM = prose('You are a coding agent', 6700)

export const text = (words) => ({ type: 'text', text: words })
const message = (role, source, content, more = {}) =>
  Object.freeze({ id: randomUUID(), role, source, content, ...more })

function injected(kind, name, words) {
  const source = { kind, form: 'snapshot', sections: [{ name, text: words }] }
  return message('user', source, [text(`<system-reminder>\n${words}\n</system-reminder>`)])
}

export const system = (words) => message('system', { kind: 'system-prompt' }, [text(words)])
export const person = (words) => message('user', { kind: 'user' }, [text(words)])
export const runtime = (mode) => injected('runtime-context', 'sandbox:policy', `Files may be used as: ${mode}.`)
export const clock = (time) => injected('time-context', 'time-context', `The time is ${time}.`)
export const toolAdded = (toolName) =>
  message('developer', { kind: 'tool-registry' }, [{ type: 'tool-addition', toolName }])
export const checkpoint = (summary) =>
  message('user', { kind: 'compact-checkpoint', compactionId: randomUUID() }, ['So far:', summary].map(text))

/** A Web session just before its first step. */
export function webSession(adapter, prompt) {
  const session = {
    tools: WEB_TOOLS,
    messages: [system(WEB_SYSTEM), person(prompt), runtime('workspace-write'), clock('09:00')],
    /** The blocks of the answer. As in DSH, the first end of each decides what it is. */
    async call(options) {
      const { stream } = await adapter.prepareCall('fusion', 'chatgpt')
      const chunks = await Array.fromAsync(stream({ model: 'chatgpt', sessionId: 'web-session', ...options }))
      const { reason } = chunks.at(-1)
      if (reason.failure) throw new Error(reason.failure.message)
      const ends = chunks.filter(({ type }) => type === 'block-end')
      return [...Map.groupBy(ends, ({ index }) => index).values()].map(([{ block }]) => block)
    },
    /** One step, whose action gives `output`. Returns the action's name, or else the answer. */
    async step(output = 'Done.') {
      const content = await session.call({ messages: [...session.messages], tools: session.tools })
      session.messages.push(message('assistant', { kind: 'model', provider: 'fusion', model: 'chatgpt' }, content))
      const action = content.find(({ type }) => type === 'tool-call')
      if (!action) return content.at(-1).text
      const result = { toolCallId: action.id, isError: false }
      session.messages.push(message('tool', { kind: 'tool', callId: action.id }, [text(output)], result))
      return action.name
    },
    /** Auto review has no catalog, and each of its facts is a bare message. */
    review(facts) {
      const messages = facts.map((fact) => ({ role: 'user', content: [text(fact)] }))
      return session.call({ purpose: 'auto-review', system: 'Judge the last action. Answer in JSON.', messages })
    },
  }
  return session
}
