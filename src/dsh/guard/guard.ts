import { attempt } from '../../base/attempt.ts'
import { type GuardOrder, SEAMS, type Seam } from '../../contract/agents-guard.ts'
import { lacking, servicesOf, type Untyped } from '../services.ts'
import { raiseBarriers, type State } from './barriers.ts'
import { Orders } from './orders.ts'
import { withholds } from './tool-guard.ts'

const NEEDED = {
  agents: ['get'],
  fs: ['processPath', 'stat', 'readText'],
  permissionPresets: ['set'],
  sandbox: ['confine'],
  sandboxPolicy: ['resolve'],
  subprocess: ['spawn'],
  tools: ['execute', 'guard'],
}

/** The service `dshFusionGuard`: it puts an agent behind the barriers for the time of a run. */
export class Guard {
  readonly #ctx: Untyped
  readonly #orders = new Orders()
  readonly #state: State
  readonly #attached = new Set<Seam>()
  /** What offers each agent its withheld tools again. */
  readonly #restrictions = new Map<string, Untyped[]>()

  constructor(ctx: Untyped, mark: number) {
    this.#ctx = ctx
    this.#state = { orders: this.#orders, mark }
    ctx.on('session/created', ({ id, header }: Untyped) => this.#orders.inherit(id, header.parentSession))
  }

  /** For as long as the plugin of `ctx` lasts. */
  attach(ctx: Untyped, seam: Seam): void {
    raiseBarriers(ctx, seam, this.#state)
    ctx.effect(() => {
      this.#attached.add(seam)
      return () => this.#attached.delete(seam)
    })
  }

  /** Waits for DSH to boot. Throws what this DSH lacks. */
  async ready(): Promise<void> {
    await this.#ctx.get('loader')?.await()
    this.#requireBarriers()
  }

  /** For a live agent, before it is given its task. */
  confine(order: GuardOrder): void {
    this.#requireBarriers()
    const { sessionId, permission, confinement } = order
    const { agents, permissionPresets, sandboxPolicy, tools } = servicesOf(this.#ctx, NEEDED)
    const agent = agents.get(sessionId)
    if (!agent) throw new Error(`DSH has no open session ${sessionId}.`)
    this.release(sessionId)
    permissionPresets.set(agent.session, permission)
    const { mode } = sandboxPolicy.resolve({ session: agent.session })
    if (mode !== permission) {
      throw new Error(`Your DSH config makes "${permission}" mean "${mode}". Restore its \`permission\` row.`)
    }
    // Versions of 0.2 differ in its name.
    const offered: string[] = (tools.schemas?.(agent) ?? tools.getAll(agent)).map((tool: Untyped) => tool.name)
    const withheld = offered.filter((tool) => withholds(tool, permission, confinement.tools))
    if (withheld.includes('run_code')) {
      throw new Error(`Its preset or tool mode runs the model's code outside the sandbox. Use "standard".`)
    }
    // DSH cannot hide a tool that belongs to this agent alone. A call of it is refused all the same.
    const hide = (tool: string): unknown => attempt(() => agent.ctx.get('tools').restrict({ deny: [tool] }))
    this.#restrictions.set(sessionId, withheld.map(hide))
    this.#orders.add(order)
  }

  release(sessionId: string): void {
    this.#orders.remove(sessionId)
    for (const lift of this.#restrictions.get(sessionId) ?? []) lift?.()
    this.#restrictions.delete(sessionId)
  }

  /** The confined session that a live one is, or descends from. */
  rootOf(sessionId: string | undefined): string | undefined {
    return this.#orders.of(sessionId)?.sessionId
  }

  #requireBarriers(): void {
    const missing = lacking(this.#ctx, NEEDED)
    if (missing.length > 0) throw new Error(`it lacks ${missing.join(', ')}`)
    const open = SEAMS.filter((seam) => !this.#attached.has(seam))
    if (open.length > 0) throw new Error(`its ${open.join(' and ')} cannot be guarded`)
  }
}
