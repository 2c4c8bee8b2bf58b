// Reads DSH's session log, whether it comes from the agent host or from DSH Web.
import type { AgentEvent, Outcome } from '../../contract/agents.ts'
import type { LogEvent } from '../../contract/agents-host.ts'
import { backgroundJobOf, exitCodeOf, SHELLS, tailOf } from '../../contract/exit-code.ts'

/** How a run ended, before its evidence is added. */
export interface Ending {
  status: Outcome
  answer?: string
  error?: string
  /** DSH's code for the error. */
  code?: string
  crashed?: true
}

interface Block {
  type: string
  text?: string
  toolCallId?: string
  isError?: boolean
  content?: Block[]
}

/** The fields that we read, of all event types together. */
interface Data {
  content?: Block[]
  source?: { kind: string }
  message?: Omit<Block, 'type'> & { content: Block[] }
  name?: string
  arguments?: unknown
  callId?: string
  subCallId?: string
  isError?: boolean
  reason?: TurnEnd
}

interface TurnEnd {
  kind: string
  error?: { code: string; message: string }
}

interface Call {
  name: string
  args: Record<string, unknown>
}

function textOf(blocks: Block[] = []): string {
  return blocks.map((block) => (block.type === 'text' ? block.text : '')).join('')
}

function argumentsOf(raw: unknown): Call['args'] {
  try {
    return Object(typeof raw === 'string' ? JSON.parse(raw) : raw)
  } catch {
    return {}
  }
}

/** Follows one run. */
export class LogReader {
  readonly #calls = new Map<string, Call>()
  /** The command of each background job that has not been seen to end. */
  readonly #jobs = new Map<string, string>()
  #answer = ''
  #turnEnd: TurnEnd | undefined

  /** `child` names the subagent whose event this is. Its work is evidence, and its words are not the answer. */
  read({ type, data: raw }: LogEvent, child = ''): AgentEvent[] {
    const data = raw as Data
    switch (type) {
      case 'tool/call':
      case 'tool/code-dispatch-start':
        return this.#called(child + (data.subCallId ?? data.callId), data)
      case 'tool/code-dispatch':
        return this.#returned(child + data.subCallId, data)
      case 'tool/result': {
        // From DSH 0.1.7 on, the message is the result itself.
        const result = data.message?.toolCallId ? data.message : data.message?.content[0]
        return result ? this.#returned(child + result.toolCallId, result) : []
      }
      case 'user/message': {
        const notice = data.source?.kind === 'user' ? '' : textOf(data.content)
        return this.#jobEnded(/^background job (\S+)/.exec(notice)?.[1], notice)
      }
      case 'assistant/message': {
        if (child) return []
        const text = textOf(data.message?.content)
        this.#answer = data.message?.content.some((block) => block.type === 'tool-call') ? '' : text
        return text.trim() ? [{ kind: 'message', text }] : []
      }
      case 'turn/end':
        if (!child) this.#turnEnd = data.reason
        return []
      default:
        return []
    }
  }

  ending(): Ending {
    const { kind, error } = this.#turnEnd ?? { kind: 'nothing' }
    if (kind === 'aborted' || kind === 'interrupted') return { status: 'interrupted' }
    if (kind === 'completed' && this.#answer.trim()) return { status: 'completed', answer: this.#answer }
    if (kind === 'completed') return { status: 'error', error: 'The agent stopped without a final answer.' }
    if (kind === 'max-tokens') return { status: 'error', error: "The model's reply was cut off at its output limit." }
    if (!error) return { status: 'error', error: `DSH ended the turn as "${kind}".` }
    const status = error.code === 'CONTEXT_WINDOW_EXCEEDED' ? 'context_exhausted' : 'error'
    return { status, error: error.message, code: error.code }
  }

  #called(key: string, { name = '', arguments: raw }: Data): AgentEvent[] {
    const args = argumentsOf(raw)
    this.#calls.set(key, { name, args })
    if (SHELLS.includes(name) && typeof args.command === 'string') return [{ kind: 'command', text: args.command }]
    const subject = [args.file_path, args.pattern, args.path, args.description].find((arg) => typeof arg === 'string')
    return [{ kind: 'tool', text: `${name} ${subject ?? ''}`.trim() }]
  }

  #returned(key: string, { isError, content }: Pick<Block, 'isError' | 'content'>): AgentEvent[] {
    const call = this.#calls.get(key)
    if (!call) return []
    this.#calls.delete(key)
    const { name, args } = call
    const output = textOf(content)
    if (SHELLS.includes(name) && typeof args.command === 'string') {
      const job = backgroundJobOf(output)
      if (!job) return [{ kind: 'command', text: args.command, exit_code: isError ? null : exitCodeOf(output) }]
      this.#jobs.set(job, args.command)
      return []
    }
    if (isError) return [{ kind: 'tool', text: `${name} failed: ${output}` }]
    if (name.startsWith('job_')) return this.#jobEnded(String(args.job_id), output)
    const writes = name === 'write' || name === 'edit' || (name === 'str_replace_editor' && args.command !== 'view')
    return writes ? [{ kind: 'file', text: String(args.file_path ?? args.path) }] : []
  }

  #jobEnded(job = '', report: string): AgentEvent[] {
    const command = this.#jobs.get(job)
    const status = /\[status: (?:completed|killed|failed)(?:, exit code: (-?\d+))?[^\]]*\][^[]*$/.exec(tailOf(report))
    if (command === undefined || !status) return []
    this.#jobs.delete(job)
    return [{ kind: 'command', text: command, exit_code: status[1] ? Number(status[1]) : null }]
  }
}
