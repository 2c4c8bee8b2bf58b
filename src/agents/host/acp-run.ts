import type { ContentBlock } from '@agentclientprotocol/sdk'
import { type AcpNotice, type AgentState, OUR_META } from '../../contract/agents-acp.ts'
import { putInForce } from '../confinement/in-force.ts'
import type { Assignment, Execution } from '../execution.ts'
import { BackgroundWait } from './background.ts'
import { prepareOrder } from './barriers.ts'
import { type Ending, outOfSteps } from './dsh-log.ts'
import { DEADLINE_MS, HostGone, isRefusal } from './dsh-process.ts'
import type { LiveDsh } from './launch.ts'
import { selectModel } from './models.ts'
import { aside, noteFor } from './note.ts'
import type { HostOptions } from './options.ts'
import { closeSession, type OpenSession, openSession, parentOf } from './sessions.ts'
import { Transcript } from './transcript.ts'
import type { WarmDsh } from './warm-dsh.ts'
import { listUnderWorkspace } from './web-client.ts'

type StateNotice = Extract<AcpNotice, { type: 'state' }>

const text = (words: string): ContentBlock => ({ type: 'text', text: words })
const crashed = ({ endedBy }: HostGone): Ending => ({ status: 'interrupted', crashed: true, ...endedBy })

/** One task over ACP, from the wait for DSH to the close of the session. */
export class AcpRun implements Execution {
  readonly ended: Promise<Ending>
  readonly #assignment: Assignment
  readonly #options: HostOptions
  readonly #maxSteps: number
  readonly #stepsLeft: number
  readonly #transcript: Transcript
  readonly #background: BackgroundWait
  readonly #stoppedEarly = Promise.withResolvers<Ending>()
  /** Resolves when a steer can no longer overtake the task, which travels on another line. */
  readonly #taskArrived = Promise.withResolvers<void>()
  /** Unset while DSH boots. */
  #dsh: LiveDsh | undefined
  #sessionId = ''
  #reported: StateNotice | undefined
  #steers = 0
  /** How the run ends, where that is not up to the agent. */
  #stopped: Ending | undefined
  #phase: 'working' | 'closing' | 'over' = 'working'
  #liftConfinement: () => void = () => {}

  constructor(warm: Pick<WarmDsh, 'use'>, assignment: Assignment, options: HostOptions) {
    const { maxSteps, remindSeconds } = options.config()
    this.#assignment = assignment
    this.#options = options
    this.#maxSteps = maxSteps
    this.#stepsLeft = maxSteps - (assignment.stepsTaken ?? 0)
    this.#transcript = new Transcript(assignment)
    this.#background = new BackgroundWait(options.clock, remindSeconds)
    const performed = warm
      .use((dsh) => this.#perform(dsh))
      .catch((error) => (error instanceof HostGone ? crashed(error) : Promise.reject(error)))
    this.ended = Promise.race([performed, this.#stoppedEarly.promise]).finally(() => {
      this.#phase = 'over'
      this.#taskArrived.resolve()
      this.#liftConfinement()
    })
  }

  async steer(words: string): Promise<boolean> {
    await this.#taskArrived.promise
    if (!this.#dsh || this.#stopped || this.#phase !== 'working') return false
    this.#steers++
    try {
      await this.#dsh.extension.call('steer', { sessionId: this.#sessionId, text: words })
      return true
    } catch {
      this.#steers--
      this.#background.changed()
      return false
    }
  }

  async interrupt(): Promise<void> {
    this.#stop({ status: 'interrupted' })
  }

  leave(): Promise<void> {
    return this.interrupt()
  }

  abandon(): void {
    this.#stop({ status: 'interrupted' })
    if (this.#phase !== 'over') this.#dsh?.process.kill(`it did not ${this.#stopThisRun}`)
  }

  /** What DSH failed to do. Its other runs end with the same words, so they name the agent. */
  get #stopThisRun(): string {
    return `stop the run of agent ${this.#assignment.agent.id}`
  }

  #stop(ending: Ending): void {
    if (this.#stopped || this.#phase !== 'working') return
    this.#stopped = ending
    this.#background.changed()
    if (!this.#dsh) this.#stoppedEarly.resolve(ending)
    if (this.#sessionId) this.#dsh?.acp.cancel(this.#sessionId)
    this.#dsh?.process.within(DEADLINE_MS.stop, this.#stopThisRun, this.ended).catch(() => {})
  }

  async #perform(dsh: LiveDsh): Promise<Ending> {
    if (this.#stopped) return this.#stopped
    this.#dsh = dsh
    const { agent, opened, takeTask, record } = this.#assignment
    const opening = openSession(dsh, agent)
    const orderFor = prepareOrder(dsh, this.#assignment, this.#options)
    const session = await opening
    try {
      this.#listen(dsh, session.sessionId)
      opened(session.sessionId)
      const note = await this.#prepare(dsh, session, orderFor)
      // ACP has no system prompt, so the note goes with the task. Our own server takes it out again.
      const noteBlock = { ...text(`\n\n${aside(note)}`), _meta: { [OUR_META]: { note } } }
      if (!this.#stopped) await this.#prompt(dsh, [text(takeTask()), noteBlock])
      await this.#background.untilDone({
        state: () => this.#state(),
        prompt: (words) => this.#prompt(dsh, [text(words)]),
        record,
      })
    } finally {
      await this.#close(dsh)
    }
    return this.#transcript.ending(this.#stopped)
  }

  /** Puts the session on its model and behind the barriers. Returns what the model must know of its limits. */
  async #prepare(dsh: LiveDsh, session: OpenSession, orderFor: ReturnType<typeof prepareOrder>): Promise<string> {
    const { agent, copy, check } = this.#assignment
    // Our own server was told the model with the session.
    if (dsh.kind === 'acp') {
      // An agent that was started before DSH had a key has no model yet.
      const wanted = agent.model ? agent : await dsh.extension.call('check', { ...agent, mayUseSignIn: false })
      await selectModel(dsh, session, wanted)
    }
    const order = await orderFor(session)
    this.#liftConfinement = putInForce(order.confinement)
    await dsh.extension.call('begin', { ...order, maxSteps: this.#stepsLeft })
    return noteFor(order.permission, order.confinement, copy?.note, check)
  }

  async #prompt({ acp }: LiveDsh, prompt: ContentBlock[]): Promise<void> {
    try {
      const { stopReason } = await acp.call('session/prompt', { sessionId: this.#sessionId, prompt })
      this.#transcript.promptReturned(stopReason)
    } catch (error) {
      if (!isRefusal(error)) throw error
      this.#transcript.promptFailed(error.problem.replace(/^turn failed: /, ''))
    }
  }

  #state(): AgentState | undefined {
    if (this.#stopped || !this.#reported) return undefined
    const { state, steers } = this.#reported
    // The agent will wake for a steer that it had not got when it said this.
    const idle = state.idle && steers >= this.#steers
    return idle && this.#transcript.turnFailed ? undefined : { ...state, idle }
  }

  async #close(dsh: LiveDsh): Promise<void> {
    this.#phase = 'closing'
    this.#taskArrived.resolve()
    await closeSession(dsh, this.#sessionId)
  }

  #listen(dsh: LiveDsh, sessionId: string): void {
    this.#sessionId = sessionId
    dsh.acp.listeners.set(sessionId, {
      update: (update) => {
        this.#transcript.fromAcp(update)
        // In case a later DSH no longer asks our extension before a step.
        if (this.#transcript.steps > this.#stepsLeft) this.#stop(outOfSteps(this.#maxSteps))
      },
      notice: (notice) => this.#hear(dsh, notice),
      gone: (error) => this.#stop(crashed(error)),
    })
  }

  #hear(dsh: LiveDsh, notice: AcpNotice): void {
    if (notice.type === 'log') this.#transcript.fromExtension(notice.event, notice.child)
    else if (notice.type === 'saved') this.#transcript.taskSaved()
    else if (notice.type === 'out-of-steps') this.#stop(outOfSteps(this.#maxSteps))
    else if (notice.type === 'grouped') this.#showInWeb(dsh)
    else this.#stateChanged(dsh, notice)
  }

  #stateChanged({ acp }: LiveDsh, notice: StateNotice): void {
    const woke = !notice.state.idle && this.#reported?.state.idle !== false
    this.#reported = notice
    if (woke) this.#taskArrived.resolve()
    // The end of a subagent or a job can wake an agent that has just been stopped.
    if (woke && this.#stopped) acp.cancel(this.#sessionId)
    this.#background.changed()
  }

  #showInWeb({ ownHome }: LiveDsh): void {
    const { webUrl } = this.#options.config()
    // DSH Web does not see the sessions in a home of our own.
    if (webUrl && !ownHome) listUnderWorkspace(webUrl, parentOf(this.#assignment.agent.workspace))
  }
}
