import type { Agents } from '../agents/agents.ts'
import type { Permit, Selection } from '../agents/workspace/review.ts'
import { languageOf } from '../contract/accept-language.ts'
import { refusal } from '../contract/advice.ts'
import type { routeAdder } from '../contract/control-server.ts'
import type { FileChoice } from '../contract/dashboard.ts'
import { chosenBy, type Landing, landingsFor, namedLike } from '../contract/landings.ts'
import { agentRow, resultIn, runRecord } from './agent-rows.ts'
import { CHANGES } from './words/changes.ts'

const MAX_FILES = 2000
const MAX_PATCH_LENGTH = 500_000

/** What an agent's drawer reads and does. */
export function addAgentViews(add: ReturnType<typeof routeAdder>, agents: Agents): void {
  const { review } = agents

  /** The changes to show for a run: exactly those that Undo would take back, or Apply bring in. */
  function workOf(id: string, run: number): Selection {
    return review.standing(id, run)?.place === 'copy' ? {} : { run, asLanded: true }
  }

  /** Refuses a button that no longer applies, as in a tab that has not yet heard of an earlier click. */
  function requireOffered(id: string, run: number, landing: Landing): void {
    const standing = review.standing(id, run)
    if (standing?.run === run && landingsFor(standing.place).includes(landing)) return
    throw refusal('conflict', CHANGES, (words) => [words.overtaken])
  }

  async function undoOf(id: string, run: number, choice: FileChoice | undefined): Promise<Selection> {
    if (!choice) return { run }
    if (choice.take === 'all' && choice.except.length === 0) return { run, all: true }
    const { files } = await review.summary(id, workOf(id, run))
    const listedAs = files.filter(chosenBy(choice)).map(({ path }) => path)
    if (listedAs.length === 0) throw refusal('conflict', CHANGES, (words) => [words.overtaken])
    return { run, listedAs }
  }

  add('GET /dashboard/api/agents/:id', ({ id, input, request }) => {
    const agent = agentRow(agents, agents.reader.view(id))
    const run = input.run ?? agent.current
    const result = resultIn(agents, agent.id, run, languageOf(request))
    const work = (result && review.standing(agent.id, run)) ?? null
    return { agent, run, version: agents.history.lastEventId(agent.id, run), result, work }
  })
  add('GET /dashboard/api/agents/:id/record', ({ id, input }) => runRecord(agents, agents.store.find(id).id, input.run))
  add('GET /dashboard/api/agents/:id/diff', async ({ id: name, input: { run, filter = '' } }) => {
    const { id } = agents.store.find(name)
    const files = (await review.summary(id, workOf(id, run))).files.filter(namedLike(filter))
    const sum = (side: 'added' | 'removed'): number => files.reduce((lines, file) => lines + (file[side] ?? 0), 0)
    return { files: files.slice(0, MAX_FILES), total: files.length, added: sum('added'), removed: sum('removed') }
  })
  add('GET /dashboard/api/agents/:id/patch', async ({ id: name, input: { run, path } }) => {
    const { id } = agents.store.find(name)
    const { patch } = await review.patch(id, { ...workOf(id, run), listedAs: [path] })
    return { patch: patch.slice(0, MAX_PATCH_LENGTH), isCut: patch.length > MAX_PATCH_LENGTH }
  })
  add('POST /dashboard/api/agents/:id/land', async ({ id: name, input: { run, landing, choice, files } }) => {
    const { id, permit: mayWrite } = agents.writable(name, { meta: {} })
    // This is called while the folder is locked, so nothing can change between the check and the writing.
    const permit: Permit = (files) => {
      requireOffered(id, run, landing)
      mayWrite(files)
    }
    const onConflict = choice ?? 'stop'
    if (landing === 'apply') return review.apply(id, run, onConflict, permit)
    return review.undo(id, await undoOf(id, run, files), onConflict, permit)
  })
  add('POST /dashboard/api/agents/:id/seen', ({ id, input }) => agents.seen(agents.store.find(id).id, input.run))
  add('POST /dashboard/api/agents/:id/interrupt', ({ id }) => agents.interrupt(id))
}
