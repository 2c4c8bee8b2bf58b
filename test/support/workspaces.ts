import { execSync } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { onTestFinished } from 'vitest'
import { Review } from '../../src/agents/workspace/review.ts'
import { Witness } from '../../src/agents/workspace/witness.ts'
import { Workspaces } from '../../src/agents/workspace/workspaces.ts'
import { attempt } from '../../src/base/attempt.ts'
import { systemClock } from '../../src/base/clock.ts'
import { layersOf, templateOf } from '../../src/contract/copy-view.ts'
import { startHolder } from '../../src/contract/holder.ts'
import { Journal } from '../../src/journal/journal.ts'
import { writeFiles } from '../kit/files.ts'
import { tempFolder } from './daemon.ts'

/** Work for a run. `act` does it in a folder, and `calls` are the tool calls by which a model would have done it. */
export const byTools = (calls, act) => Object.assign((cwd) => act(cwd), { calls })

export const sh = (command) =>
  byTools([{ name: 'bash', args: { command, description: 'Run it' } }], (cwd) =>
    execSync(command, { cwd, encoding: 'utf8', stdio: 'pipe' }),
  )

export const write = (files) =>
  byTools(
    Object.entries(files).map(([file_path, content]) => ({ name: 'write', args: { file_path, content } })),
    (cwd) => writeFiles(cwd, files),
  )

/** As DSH has it: the file is read, and then one piece of it is replaced. */
export const edit = (file_path, old_string, new_string) =>
  byTools(
    [
      { name: 'read', args: { file_path } },
      { name: 'edit', args: { file_path, old_string, new_string } },
    ],
    (cwd) => {
      const path = join(cwd, file_path)
      writeFileSync(path, readFileSync(path, 'utf8').replace(old_string, new_string))
    },
  )

/** A run that only reads, with `look` in place of its eyes. */
export const read = (file_path, look = () => {}) => byTools([{ name: 'read', args: { file_path } }], look)

/** After it, a file's time tells a write from the command before. */
export const pastTheSlack = sh('sleep 0.06')

export const project = (files) => writeFiles(tempFolder(), files)
export const text = (...path) => readFileSync(join(...path), 'utf8')
/** Numbered lines, with some of them changed. */
export const lines = (changed = {}, length = 12) => Array.from({ length }, (_, n) => `${changed[n] ?? n}\n`).join('')

const contentOf = (cwd, { file_path }) => attempt(() => readFileSync(resolve(cwd, file_path), 'utf8'))

/** DSH refuses to write over a file that the agent has not read. */
const withReads = (cwd, calls) =>
  calls.flatMap((call) => {
    const mustRead = call.name === 'write' && !calls.some(({ name }) => name === 'read')
    return mustRead && contentOf(cwd, call.args) !== undefined
      ? [{ name: 'read', args: { file_path: call.args.file_path } }, call]
      : call
  })

/** What DSH answers to a call that is about to be made. */
function resultOf(cwd, name, args) {
  const content = contentOf(cwd, args)
  const wrapped = (body) => `<path>${args.file_path}</path>\n<type>file</type>\n<content>\n${body}\n</content>`
  if (name === 'write') return wrapped(`${content === undefined ? 'Created' : 'Updated'} file`)
  if (name !== 'read' || content === undefined) return ''
  const all = content ? content.replace(/^\ufeff|\r?\n$/g, '').split(/\r?\n/) : []
  const shown = all.slice(0, args.limit).map((line, at) => `${at + 1}: ${line}\n`)
  const footer =
    shown.length < all.length
      ? `(Showing lines 1-${shown.length} of ${all.length}.)`
      : `(End of file - total ${all.length} lines)`
  return wrapped(shown.length > 0 ? `${shown.join('')}\n${footer}` : footer)
}

function openJournal(home) {
  mkdirSync(home, { recursive: true })
  const journal = new Journal(join(home, 'journal.sqlite'))
  onTestFinished(() => journal.close())
  return journal
}

/** Workspaces on real git, where the test itself plays the run. A second call with `home` and `journal` is a restart. */
export function openWorkspaces({
  home = join(tempFolder(), 'state'),
  journal = openJournal(home),
  clock = systemClock,
  limit = undefined,
  retention = undefined,
  templateFiles = undefined,
  mask = (text) => text,
} = {}) {
  const warnings = []
  const log = {
    warn: (facts, message) => warnings.push({ ...facts, message }),
    error({ err }) {
      throw err
    },
  }
  const workspaces = new Workspaces({ home, journal, clock, log, limit, retention, templateFiles })
  /** Resolves once the run has its folder. `work` takes what `byTools` makes, and `end` gives the run's report. */
  async function begin(id, cwd, { mode = 'auto', run = 1, permission = 'workspace-write' } = {}) {
    const agent = { id, cwd, permission }
    if (run === 1) workspaces.choose(agent, mode)
    const reservation = workspaces.reserve(agent, run)
    await reservation.waitsFor?.done
    const witness = new Witness(cwd)
    const placed = await workspaces.before(reservation, witness)
    // Only under its layers does a copy that lies over a template have all its files.
    const layers = placed.copy && templateOf(placed.copy.path) && layersOf(placed.copy.path).map(({ layer }) => layer)
    const holder = layers && startHolder(layers, { network: true })
    if (holder) onTestFinished(holder.stop)
    const seen = holder?.reach(placed.cwd) ?? placed.cwd
    let count = 0
    const unheard = []
    const hear = () => {
      for (const event of unheard.splice(0)) witness.observe(event)
    }
    return {
      cwd: placed.cwd,
      /** Where its commands see its folder, until it ends. */
      seen,
      note: placed.copy?.note,
      /** With `isLate`, its calls are heard of only at `hear`, as by a daemon that is busy. */
      work(act, { isLate = false } = {}) {
        const calls = withReads(seen, act.calls).map((call) => ({ ...call, callId: `call_${++count}` }))
        const say = (event) => {
          unheard.push({ ...event, time: Date.now() })
          if (!isLate) hear()
        }
        const answer = ({ callId, name, args }) => {
          const message = { toolCallId: callId, content: [{ type: 'text', text: resultOf(seen, name, args) }] }
          return () => say({ type: 'tool/result', data: { message } })
        }
        const answers = []
        for (const call of calls) {
          const { callId, name, args } = call
          say({ type: 'tool/call', data: { callId, name, arguments: JSON.stringify(args) } })
          if (name === 'read') answer(call)()
          else answers.push(answer(call))
        }
        const value = act(seen)
        for (const send of answers) send()
        return value
      },
      hear,
      async end(status = 'completed') {
        hear()
        holder?.stop()
        await workspaces.after(id, run, { mayMerge: reservation.writes && status === 'completed' })
        reservation.release()
        return workspaces.report(id, run)
      },
    }
  }
  async function run(id, cwd, act, options = {}) {
    const begun = await begin(id, cwd, options)
    begun.work(act)
    return begun.end()
  }
  const review = new Review(workspaces.folders, mask)
  const undo = (id, selection = {}, choice = 'stop') => review.undo(id, selection, choice, () => {})
  const apply = (id, choice = 'stop', into = undefined) => review.apply(id, undefined, choice, () => {}, into)
  return { home, journal, warnings, workspaces, review, begin, run, undo, apply }
}
