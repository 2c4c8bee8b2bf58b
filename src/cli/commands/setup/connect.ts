import { setTimeout as sleep } from 'node:timers/promises'
import { FusionError } from '../../../base/errors.ts'
import { readConfig } from '../../../config/config-files.ts'
import type { Route } from '../../../config/routes.ts'
import { configFile } from '../../../config/state-folder.ts'
import type { BrainView } from '../../../contract/overview.ts'
import { startMessage } from '../../../contract/prompts.ts'
import type { Status } from '../../../contract/status.ts'
import { readStatus } from '../../integrations/start-daemon.ts'
import type { Guide } from '../../ui/guide.ts'
import { NO_DECISION } from '../doctor/routes.ts'
import { Asker, isAwake } from '../probe/asker.ts'

const NOT_AUTHORIZED = `No login has finished yet.
- The connector's URL must end in /brain-mcp, and its authentication must be OAuth.
- \`dsh-fusion doctor --login\`, in another terminal, tries the whole login from here.`

const NO_POLL = `No chat has polled yet.
- Turn the connector on in that chat before you send the message.
- The chat may be asking you to approve a call.`

function brainsOf(status: Status, route: Route): BrainView[] {
  return status.routes.find(({ id }) => id === route.id)?.brains ?? []
}

async function showConnector(guide: Guide, home: string, status: Status): Promise<void> {
  if (status.staleConnector) guide.warn(`The connector for ${status.staleConnector} no longer works. Delete it.`)
  if (!status.oauth) guide.info(`OAuth is off, so a client must send the staticToken in config.json to this URL:`)
  else if (status.grants > 0) guide.info('The connector URL is:')
  else guide.info('At https://chatgpt.com/plugins choose "Add custom MCP server", with OAuth and this URL:')
  guide.copyable(status.connectorUrl ?? '')
  if (!status.oauth || status.grants > 0) return
  guide.info(`The consent page asks for the ownerPassword in\n${configFile(home)}`)
  if (await guide.confirm('Show that password here?', { unasked: false }))
    guide.copyable(readConfig(home).ownerPassword)
}

/** Ticks off the three things that only the user and ChatGPT can bring about. */
class Milestones {
  readonly #guide: Guide
  readonly #home: string
  readonly #route: Route
  readonly #signal: AbortSignal

  /** With no `waitSeconds` it waits until the user stops it. */
  constructor(guide: Guide, home: string, route: Route, waitSeconds?: number) {
    this.#guide = guide
    this.#home = home
    this.#route = route
    this.#signal = waitSeconds ? AbortSignal.timeout(waitSeconds * 1000) : new AbortController().signal
  }

  /** A client with the static token needs no grant, so a poll counts too. */
  authorized(): Promise<void> {
    return this.#await('Waiting for you to approve the connector', 'Authorized', NOT_AUTHORIZED, 120, () =>
      this.#until((status) => status.grants > 0 || brainsOf(status, this.#route).some(isAwake)),
    )
  }

  firstPoll(): Promise<void> {
    return this.#await('Waiting for the chat to poll', 'First poll', NO_POLL, 90, () =>
      this.#until((status) => brainsOf(status, this.#route).some(isAwake)),
    )
  }

  firstDecision(): Promise<void> {
    const advice = `The chat polls, but has submitted nothing.\n${NO_DECISION.map((line) => `- ${line}`).join('\n')}`
    return this.#await('Waiting for its answer to a test request', 'First decision', advice, 40, () =>
      new Asker(this.#home, this.#route).ask({ text: 'Answer with one word: hello' }, { signal: this.#signal }),
    )
  }

  async #until(reached: (status: Status) => boolean): Promise<void> {
    while (!reached(await readStatus(this.#home))) await sleep(300, undefined, { signal: this.#signal })
  }

  async #await(
    label: string,
    done: string,
    advice: string,
    patience: number,
    work: () => Promise<unknown>,
  ): Promise<void> {
    await this.#guide.step(
      label,
      async ({ advise }) => {
        const timer = setTimeout(advise, patience * 1000, advice)
        try {
          await work()
        } catch (error) {
          throw this.#signal.aborted ? new FusionError('timeout', advice) : error
        } finally {
          clearTimeout(timer)
        }
      },
      () => done,
    )
  }
}

/** Returns whether a chat is known to have answered. Outside a terminal it waits only if given `wait` seconds. */
export async function connect(
  guide: Guide,
  home: string,
  { status, route, wait }: { status: Status; route: Route; wait?: number },
): Promise<boolean> {
  if (status.connectorUrl) await showConnector(guide, home, status)
  else guide.info('There is no public URL yet, which ChatGPT needs. Add --public-url or --tunnel, or leave out --yes.')
  const brains = brainsOf(status, route)
  const worked = (status.grants > 0 || !status.oauth) && brains.some(({ decisions }) => decisions > 0)
  const again = `A chat has answered on ${route.id} before. Test it again?`
  if (worked && !(await guide.confirm(again, { initial: false, unasked: true }))) return true

  const milestones = new Milestones(guide, home, route, wait)
  // In a terminal each step shows only what it needs. A script may need the message before anything happens.
  if (guide.interactive && status.oauth) await milestones.authorized()
  if (!guide.interactive || !brains.some(isAwake)) {
    guide.info(`Open a new chat, turn the connector on, and send this. The chat becomes the Brain of ${route.id}.`)
    guide.copyable(startMessage(route.bindingKey))
  }
  if (!guide.interactive && !wait) return false
  if (!guide.interactive && status.oauth) await milestones.authorized()
  await milestones.firstPoll()
  await milestones.firstDecision()
  return true
}
