// One seeded schedule of callers, a careless host and kills of the daemon, and what must hold at its end.
import assert from 'node:assert/strict'
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { RunState } from '../../../src/agents/run/rows.ts'
import type { RunResult } from '../../../src/contract/agents.ts'
import { Dice } from '../simulation/dice.ts'
import type { HostedCheck, HostedRun } from './host.ts'
import { CALLER, RunWorld } from './world.ts'

const MOVES = 60
const MAX_SECONDS = 120
export const STATES: RunState[] = ['queued', 'waiting', 'preparing', 'hosted', 'checking', 'landing', 'ended']
const RARE: RunState[] = ['waiting', 'checking']

/** A task or a steer that the daemon has acknowledged. */
interface Sent {
  text: string
  agentId: string
  run: number
  /** Set once its caller has interrupted or closed the agent, which drops what it has not read. */
  isWithdrawn: boolean
}

class Schedule {
  readonly world: RunWorld
  readonly #dice: Dice
  readonly #folders: string[]
  readonly #agents: string[] = []
  readonly #sent: Sent[] = []
  /** The runs that the host has completed, each with the file that it wrote, if it may write. */
  readonly #finished: { agentId: string; run: number; answer?: string; file?: string }[] = []
  readonly #checked = new Set<string>()
  /** The files that were in a copy when its check passed. */
  readonly #passed = new Set<string>()
  /** Every run that a host was given, in any life of the daemon. */
  readonly #hosted = new Set<HostedRun>()
  /** An agent with a check never waits for its folder, so every other schedule has none. */
  readonly #hasChecks: boolean
  #texts = 0

  constructor(seed: number, scratch: string) {
    this.#dice = new Dice(seed)
    this.#hasChecks = seed % 2 === 0
    this.#folders = ['a', 'b'].map((name) => mkdirSync(join(scratch, name), { recursive: true }) as string)
    this.world = new RunWorld(join(scratch, 'state'), { maxRunning: 3, maxSeconds: MAX_SECONDS, checkSeconds: 30 })
  }

  readonly #moves = {
    start: async () => {
      if (this.#agents.length >= 6) return
      const [dice, text] = [this.#dice, this.#newText()]
      const order = {
        task: text,
        cwd: this.#folders[dice.chance(0.8) ? 0 : 1] as string,
        permission: dice.chance(0.2) ? ('read-only' as const) : undefined,
        workspace: dice.weighted({ auto: 4, isolated: 1 }),
      }
      const check = this.#hasChecks && !order.permission && dice.chance(0.7) ? 'test' : undefined
      const { id, run } = await this.world.agents.tasks.start({ ...order, check }, CALLER)
      if (check) this.#checked.add(id)
      this.#agents.push(id)
      this.#sent.push({ text, agentId: id, run, isWithdrawn: false })
    },
    queue: () => this.#send('queue'),
    steer: () => this.#send('steer'),
    interrupt: () => this.#withdraw('interrupt'),
    close: () => this.#withdraw('close'),
    advance: () => this.#inHost((run) => this.#advance(run)),
    step: () => this.#inHost((run) => run.step()),
    hostCrash: () => this.#inHost((run) => run.crash()),
    hostHangs: () =>
      this.#inHost((run) => {
        run.isDeaf = true
      }),
    verdict: () => this.#inCheck((check) => this.#judge(check, this.#dice.chance(0.6))),
    checkCrash: () => this.#inCheck((check) => check.crash()),
    checkHangs: () =>
      this.#inCheck((check) => {
        check.isDeaf = true
      }),
    userEdits: () => writeFileSync(join(this.#folders[0] as string, 'user.txt'), this.#newText()),
    time: () => this.world.pass(this.#dice.pick([1, 16])),
    killNow: () => this.world.kill(),
    killLater: () => {
      this.world.killIn = this.#dice.pick(STATES)
    },
    restart: () => this.world.restart(),
  }

  async play(): Promise<void> {
    const { world } = this
    await world.start()
    const weights = { start: 5, queue: 8, steer: 10, advance: 22, step: 2, time: 2, killLater: 5 }
    const faults = { interrupt: 1, close: 1, hostCrash: 1, hostHangs: 1, killNow: 1, restart: 1 }
    const on = Number(this.#hasChecks)
    const ofChecks = { verdict: 10 * on, userEdits: 2 * on, checkCrash: on, checkHangs: on }
    for (let count = 0; count < MOVES; count++) {
      const move = this.#moves[this.#dice.weighted({ ...weights, ...faults, ...ofChecks })]
      await this.#unlessKilled(async () => move())
      await world.settle()
      for (const run of world.host.live) this.#hosted.add(run)
      // Few runs get into these states, so a kill at a random moment would seldom meet one.
      const isRare = !world.host.isGone && world.openRuns().some(({ state }) => RARE.includes(state))
      if (isRare && this.#dice.chance(0.15)) world.kill()
      while (world.host.isGone) await world.restart()
    }
    world.killIn = undefined
    // The faults have stopped. A host that hangs is left to the deadlines.
    for (let rounds = 0; world.openRuns().length > 0; rounds++) {
      assert(rounds < 4 * MOVES, `These runs never end: ${JSON.stringify(world.openRuns())}`)
      const run = [...world.host.live].find(({ isDeaf }) => !isDeaf)
      const check = [...world.host.checks].find(({ isDeaf }) => !isDeaf)
      if (run) this.#advance(run)
      else if (check) this.#judge(check, true)
      await (run || check ? world.settle() : world.pass(MAX_SECONDS / 4))
    }
    this.#check()
  }

  #check(): void {
    const { agents, read } = this.world
    const resultOf = (agentId: string, run: number): RunResult => {
      const result = agents.reader.result(agentId, run)
      assert(result, `Run ${run} of ${agentId} has no result.`)
      return result
    }
    for (const id of this.#agents) {
      const { run: last, status } = agents.reader.view(id)
      for (let run = 1; run <= last; run++) assert.notEqual(resultOf(id, run).status, 'error', resultOf(id, run).error)
      assert([resultOf(id, last).status, 'closed'].includes(status), `${id} is ${status}.`)
    }
    const texts = read.flatMap((message) => message.split('\n\n')).filter((text) => text.startsWith('text-'))
    assert.equal(new Set(texts).size, texts.length, 'An agent read a text twice.')
    for (const sent of this.#sent) if (!texts.includes(sent.text) && !sent.isWithdrawn) this.#checkUnread(sent)
    for (const { agentId, run, answer, file } of this.#finished) {
      const result = resultOf(agentId, run)
      if (answer) assert.equal(result.answer, answer)
      if (!file) continue
      const { cwd } = agents.reader.view(agentId)
      const isUnchecked = this.#checked.has(agentId) && !this.#passed.has(file)
      assert(!isUnchecked || !existsSync(join(cwd, file)), `${file} landed unchecked.`)
      assert(!existsSync(join(cwd, 'report')) && !result.files_changed.includes('report'), "A check's file is work.")
      assert(result.files_changed.includes(file), `${file} is not listed: ${JSON.stringify(result)}`)
      const places = [cwd, result.copy ?? []].flat()
      assert(
        places.some((place) => existsSync(join(place, file))),
        `${file} is in no folder.`,
      )
    }
  }

  /** A text may go unread only for one of three causes, and then its result must hand it back. */
  #checkUnread({ text, agentId, run }: Sent): void {
    const { status, error = '', next, unseen = '', check } = this.world.agents.reader.result(agentId, run) as RunResult
    // A commit cannot also send the task, so a kill can fall between the two.
    const wasInFlight = [...this.#hosted].some(
      ({ assignment, task = '' }) => assignment.run === run && task.split('\n\n').includes(text),
    )
    // A steer that goes out with the work's return is kept until it is read, as one that goes out alone.
    const wasInTask = wasInFlight && !this.#finished.some((one) => one.agentId === agentId && one.run === run)
    const movedTo = wasInTask ? undefined : /is now run (\d+)/.exec(`${error} ${check?.note}`)?.[1]
    if (movedTo) {
      this.#checkUnread({ text, agentId, run: Number(movedTo), isWithdrawn: false })
      return
    }
    const hasCause = wasInFlight || error.startsWith('DSH ended.') || status === 'limit_reached'
    const isTold = next.includes('whole task') || error.includes('had not read your last steer')
    const isHandedBack = unseen.split('\n\n').includes(text)
    assert(
      hasCause && isTold && isHandedBack,
      `${text} was lost by run ${run} of ${agentId}: ${status}. ${error} ${next}`,
    )
  }

  /** Sends the task, or else completes it. */
  #advance(hosted: HostedRun): void {
    const { agent, run } = hosted.assignment
    if (hosted.task === undefined) {
      hosted.begin()
      // Once work has gone back to its agent, the earlier answer no longer stands.
      const earlier = hosted.task ? this.#finished.filter((one) => one.agentId === agent.id && one.run === run) : []
      for (const one of earlier) one.answer = undefined
      return
    }
    const answer = this.#newText()
    const file = agent.permission === 'read-only' ? undefined : `${answer}.txt`
    if (file) hosted.write(file, answer)
    if (this.world.host.isGone) return
    hosted.finish(answer)
    this.#finished.push({ agentId: agent.id, run, answer, file })
  }

  #judge(check: HostedCheck, passes: boolean): void {
    const { cwd } = check.command.assignment.agent
    if (passes) for (const file of readdirSync(cwd)) this.#passed.add(file)
    writeFileSync(join(cwd, 'report'), '')
    check.exit(passes ? 0 : 1)
  }

  #inCheck(act: (check: HostedCheck) => void): void {
    const checks = [...this.world.host.checks].filter(({ isDeaf }) => !isDeaf)
    if (checks.length > 0) act(this.#dice.pick(checks))
  }

  #inHost(act: (run: HostedRun) => void): void {
    const runs = [...this.world.host.live].filter(({ isDeaf }) => !isDeaf)
    if (runs.length > 0) act(this.#dice.pick(runs))
  }

  #pickAgent(): string | undefined {
    const open = this.#agents.filter((id) => this.world.agents.reader.view(id).status !== 'closed')
    return open.length > 0 ? this.#dice.pick(open) : undefined
  }

  /** Does not wait, since a host that hangs holds a steer until its deadline. */
  #send(mode: 'queue' | 'steer'): void {
    const [agentId, text] = [this.#pickAgent(), this.#newText()]
    if (!agentId) return
    void this.#unlessKilled(async () => {
      const { run } = await this.world.agents.tasks.send(agentId, text, mode, CALLER).catch((error) => {
        return error.code === 'timeout' ? { run: 0 } : Promise.reject(error)
      })
      if (run > 0) this.#sent.push({ text, agentId, run, isWithdrawn: false })
    })
  }

  #withdraw(how: 'interrupt' | 'close'): void {
    const agentId = this.#pickAgent()
    if (!agentId) return
    for (const sent of this.#sent) sent.isWithdrawn ||= sent.agentId === agentId
    void this.#unlessKilled(() => this.world.agents[how](agentId))
  }

  /** A call that the daemon's end cuts off fails, and has promised nothing. */
  async #unlessKilled(call: () => Promise<unknown>): Promise<void> {
    const { host } = this.world
    await call().catch((error) => (host.isGone ? undefined : Promise.reject(error)))
  }

  #newText(): string {
    return `text-${++this.#texts}`
  }
}

/** Throws if an invariant breaks. Returns the states in which runs met a kill. */
export async function playRuns(seed: number, scratch: string): Promise<Set<RunState>> {
  const schedule = new Schedule(seed, scratch)
  try {
    await schedule.play()
    return schedule.world.killedIn
  } catch (error) {
    throw new Error(`Seed ${seed}: ${(error as Error).message}`, { cause: error })
  } finally {
    await schedule.world.stop()
  }
}
