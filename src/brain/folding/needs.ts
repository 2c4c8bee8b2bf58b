// What a Brain needs of a history for its next decision, most needed first. It knows nothing of pages.
import { posix } from 'node:path'
import { ASK_THE_USER } from '../../gateway/endings.ts'
import { CLOCK, RUNTIME_CONTEXT } from '../../gateway/sequences.ts'
import type { History, Numbered } from '../history.ts'
import { type Files, pathOf, type Touch } from './files.ts'

/** Entries that are worth their room only together. */
export interface Wish {
  /** `named`: a few words in a folded line. `longer`: more of a text that was cut. */
  form: 'whole' | 'named' | 'longer'
  entries: Numbered[]
  /**
   * `lasting`: it is still worth sending with a later request, if this one has no room. `spare`: it is worth only room
   * that a single page would leave empty.
   */
  worth?: 'lasting' | 'spare'
}

export interface Needs {
  /** Whole, however many pages that takes. */
  always: Numbered[]
  /** What the Brain has to react to. It sees at least a part of each. */
  latest: Numbered[]
  wishes: Wish[]
}

export interface Situation {
  /** How many steps the latest decision has taken. */
  steps: number
  /** The blocks that the Brain has asked to be shown, newest first. */
  asked: string[]
  /** A summary is about the whole history, and not about what comes next. */
  isOneOff: boolean
}

/** How many of the newest of each kind are wished for. */
const NEWEST = { namedFirst: 6, smallReads: 8, files: 4, words: 3, steps: 6, named: 30 }
/** The most that a file may cost and still be likely: its tokens, times its place among the files that were touched last. */
const DEAREST_FILE = 4000
const SMALL_READ_TOKENS = 400
/** A longer action of the latest decision is a file's text, and takes its turn with the other files. */
const LATEST_ACTION_TOKENS = 1500
/** An entry this short, such as a read's path or an edit's receipt, takes little more room whole than named. */
const SHORT_TOKENS = 60
/** Files of rules are always whole up to this much in all, and past it come first among the wishes. */
const RULES_TOKENS = 6000

/** The newest action of each of these is the plan. */
const PLANS = ['todo_write', 'exit_plan_mode', 'create_goal']
/** DSH's notices tell of one event each. All other context may hold instructions. */
const NOTICES = [CLOCK, 'tool-jobs', 'repeat-tool-reminder', 'subagent-settled', 'subagent-report']
const PROSE = /\.(md|mdx|mdc|markdown|txt|rst|adoc)$|^\.?\w+rules$/i
const RULES_NAME = /^\.?(agents|claude|contributing|conventions|guidelines|\w*rules|style([-_]?guide)?)(\.|$)/i

const nameOf = ({ block }: Numbered): string => block.label.name ?? ''
const newest = <T>(items: readonly T[], count: number): T[] => items.slice(-count).reverse()
const tokensOf = (entries: Numbered[]): number => entries.reduce((sum, { block }) => sum + block.tokens, 0)
const whole = (entries: Numbered[], worth?: Wish['worth']): Wish => ({ form: 'whole', entries, worth })
const named = (entry: Numbered): Wish => ({ form: 'named', entries: [entry] })

const shortestFirst = (entries: Numbered[]): Wish[] =>
  entries.toSorted((a, b) => a.block.tokens - b.block.tokens).map((entry) => whole([entry]))

/** The results of the latest decision, and the Brain's last words, to which the user may be replying. */
function latestOf({ entries }: History, steps: number): Numbered[] {
  const latest: Numbered[] = []
  let stepsLeft = Math.max(1, steps)
  for (let index = entries.length - 1; index >= 0; index--) {
    const entry = entries[index] as Numbered
    const { role } = entry.block.label
    if (role === 'assistant') return [entry, ...latest]
    if (stepsLeft === 0 && role === 'result') break
    if (role === 'result') latest.unshift(entry)
    if (role === 'action' && entries[index - 1]?.block.label.role !== 'action') stepsLeft--
  }
  return latest
}

/** Context that still applies: all but notices that the Brain has had its turn on, and what a later entry replaces. */
function standingContext(history: History): Numbered[] {
  const lastDecision = history.entries.findLast(({ block }) => ['action', 'assistant'].includes(block.label.role ?? ''))
  const later = new Set<string>()
  return history
    .withRole('context')
    .toReversed()
    .filter((entry) => {
      const name = nameOf(entry)
      if (NOTICES.includes(name)) return entry.number > (lastDecision?.number ?? 0)
      if (later.has(entry.block.hash) || later.has(name)) return false
      later.add(entry.block.hash)
      if (RUNTIME_CONTEXT.includes(name) && history.text(entry).includes('supersedes earlier')) later.add(name)
      return true
    })
}

/** Steps that hold the user's answers, skills and the plan. A script can call those tools too. */
function standingSteps(history: History): Numbered[] {
  const actions = history.withRole('action')
  const byName = Map.groupBy(actions, nameOf)
  const scripts = (byName.get('run_code') ?? []).map((action) => ({ action, code: history.text(action) }))
  const calling = (tool: string): Numbered[] => {
    const inScripts = scripts.filter(({ code }) => new RegExp(`\\b${tool}\\W{0,3}\\(`).test(code))
    return [...(byName.get(tool) ?? []), ...inScripts.map(({ action }) => action)].sort((a, b) => a.number - b.number)
  }
  const resultsOf = (tool: string): Numbered[] => calling(tool).flatMap((action) => history.resultsOf(action))
  const hasWorked = (action: Numbered): boolean => !history.resultsOf(action)[0]?.block.label.failed
  const skills = new Map(resultsOf('skill').map((result) => [result.block.hash, result]))
  const refusals = history
    .withRole('result')
    .filter((result) => result.block.label.failed && /\bthe user\b/i.test(history.text(result)))
  const rewordings = calling('update_goal').filter((action) => /\bedit\b/.test(history.text(action)))
  return [
    ...calling('ask_user_question'),
    ...ASK_THE_USER.flatMap(resultsOf),
    ...refusals,
    ...skills.values(),
    ...newest(rewordings.filter(hasWorked), 1),
    // A plan that the user sent back is still the one under discussion.
    ...PLANS.flatMap((tool) => [calling(tool).findLast(hasWorked), calling(tool).at(-1)]).filter((plan) => !!plan),
  ]
}

/** A touch with its action, and with its result where that holds the text or costs next to nothing. */
function entriesOf(history: History, { action, holder }: Touch): Numbered[] {
  const isWorthIt = (result: Numbered): boolean => result === holder || result.block.tokens <= SHORT_TOKENS
  return [action, ...history.resultsOf(action).filter(isWorthIt)]
}

/** The touches from which a file's present text can be told: the last that showed all of it, and those since. */
function sinceLastWhole(file: Touch[]): Touch[] {
  return file.slice(
    Math.max(
      0,
      file.findLastIndex(({ kind, isPart }) => kind !== 'edit' && !isPart),
    ),
  )
}

/** Tells whether any of the entries has a file's name in it. */
function mentionedIn(history: History, entries: readonly Numbered[]): (path: string) => boolean {
  const said = entries.map((entry) => history.text(entry).toLowerCase()).join('\n')
  return (path) => said.includes(posix.basename(path).toLowerCase())
}

const isProse = (path: string): boolean => PROSE.test(posix.basename(path))

/** The reads of files that give rules, shortest first: prose that the user points to, or whose name says so. */
function rulesAmong(history: History, files: Files): Numbered[][] {
  const isNamed = mentionedIn(history, history.withRole('user'))
  const nameOfFile = (file: Touch[]): string => posix.basename(pathOf(file))
  // A document that is being written is work, and no rule, unless its name says so.
  const written = new Set(
    files.all.filter((file) => sinceLastWhole(file).some(({ kind }) => kind !== 'read')).map(nameOfFile),
  )
  const givesRules = (name: string): boolean =>
    isProse(name) && (RULES_NAME.test(name) || (isNamed(name) && !written.has(name)))
  const read = files.all
    .filter((file) => givesRules(nameOfFile(file)))
    .map((file) => sinceLastWhole(file).flatMap((touch) => entriesOf(history, touch)))
  const printed = files.commands.filter(({ command }) => command.printed.some(givesRules))
  const printedLast = new Map(
    printed.map(({ action, command }) => [command.text, [action, ...history.resultsOf(action)]]),
  )
  return [...read, ...printedLast.values()].sort((a, b) => tokensOf(a) - tokensOf(b))
}

/** A file's newest text with the edits since, so that nothing is edited from outdated text. `back` more of its reads. */
function presentText(history: History, file: Touch[], back = 0): Numbered[] {
  const touches = sinceLastWhole(file)
  const views = touches.flatMap(({ kind }, index) => (kind === 'edit' ? [] : index))
  const from = views.at(-1 - back)
  return from === undefined ? [] : touches.slice(from).flatMap((touch) => entriesOf(history, touch))
}

/**
 * The file that is being edited, and then the others by what they cost for the chance that they are needed. That chance
 * falls with each file that was touched since.
 */
function fileWishes(history: History, { all }: Files): Record<'likely' | 'others', Wish[]> {
  const inHand = all.slice(0, NEWEST.files).find((file) => file.some(({ kind }) => kind !== 'read')) ?? []
  const others = all.flatMap((file, since) =>
    [0, 1].map((back) => {
      const entries = presentText(history, file, back)
      return { entries, price: tokensOf(entries) * (since + 1 + back * NEWEST.files) }
    }),
  )
  others.sort((a, b) => a.price - b.price)
  const likely = others.filter(({ price }) => price <= DEAREST_FILE).map(({ entries }) => entries)
  return {
    likely: [presentText(history, inHand), ...likely].map((entries) => whole(entries, 'lasting')),
    others: others.slice(likely.length).map(({ entries }) => whole(entries, 'spare')),
  }
}

/** Small files that were read and not changed, and other prose that an instruction points to. They may hold rules too. */
function referenceWishes(history: History, files: Files, instructions: Numbered[]): Record<'small' | 'prose', Wish[]> {
  const isMentioned = mentionedIn(history, instructions)
  const small = files.all.filter((file) => {
    const { kind, isPart, holder } = file.at(-1) as Touch
    return kind === 'read' && !isPart && holder.block.tokens <= SMALL_READ_TOKENS && !files.staleness(holder)
  })
  const likelyRules = small.filter((file) => isProse(pathOf(file)) || isMentioned(pathOf(file)))
  const prose = files.all.filter((file) => isProse(pathOf(file)) && isMentioned(pathOf(file)))
  const wishFor = (file: Touch[]): Wish => whole(presentText(history, file), 'lasting')
  return { small: [...likelyRules, ...small.slice(0, NEWEST.smallReads)].map(wishFor), prose: prose.map(wishFor) }
}

/**
 * What the Brain asked to be shown before. Of a file, it gets the text as it is now. One that it has edited since was
 * most likely asked for to that end, and takes its turn with the other files.
 */
function askedWishes(history: History, files: Files, asked: string[]): Wish[] {
  return asked.flatMap((hash) => {
    const entry = history.entries.findLast(({ block }) => block.hash === hash)
    const stale = entry && files.staleness(entry)
    if (!entry || stale?.cause === 'written') return []
    const file = stale && files.heldBy(entry)?.file
    return whole(file ? presentText(history, file) : [...new Set([history.actionOf(entry) ?? entry, entry])], 'lasting')
  })
}

/** The newest steps, without those whose result a later one has overtaken. */
function stepWishes(history: History, files: Files): Wish[] {
  const actions = history.withRole('action')
  const wasRunAgain = (action: Numbered): boolean => {
    const text = files.commands.find((run) => run.action === action)?.command.text
    return files.commands.some((other) => other.command.text === text && other.action.number > action.number)
  }
  return newest(actions, NEWEST.steps).flatMap((action) => {
    const results = history.resultsOf(action)
    const isOvertaken = wasRunAgain(action) || [action, ...results].some((entry) => files.staleness(entry))
    return isOvertaken || results[0]?.block.label.failed ? [] : whole([action, ...results], 'spare')
  })
}

export function needsOf(history: History, files: Files, { steps, asked, isOneOff }: Situation): Needs {
  const instructions = [...history.withRole('user'), ...standingContext(history)]
  const always = [...instructions, ...standingSteps(history)]
  const rules: Wish[] = []
  let rulesTokens = 0
  for (const entries of rulesAmong(history, files)) {
    rulesTokens += tokensOf(entries)
    if (rulesTokens <= RULES_TOKENS) always.push(...entries)
    else rules.push(...entries.slice(-1).map(named), whole(entries, 'lasting'))
  }

  const latest = latestOf(history, steps)
  const latestActions = latest.flatMap((entry) => history.actionOf(entry) ?? [])
  always.push(...latestActions.filter(({ block }) => block.tokens <= SHORT_TOKENS))
  const actions = history.withRole('action')
  /** The entry of a step that a Brain would ask to see. */
  const mainEntry = (action: Numbered): Numbered =>
    files.heldBy(action) ? action : (history.resultsOf(action)[0] ?? action)
  const views = files.all.flatMap((file) => file.findLast(({ kind }) => kind !== 'edit') ?? [])
  // What a file held before it was written anew is in no other entry.
  const overwritten = files.all
    .slice(0, NEWEST.files)
    .flatMap(
      (file) => (sinceLastWhole(file)[0]?.kind === 'write' && file.findLast(({ kind }) => kind === 'read')) || [],
    )
  const fileTexts = fileWishes(history, files)
  const references = referenceWishes(history, files, instructions)
  const words = history.withRole('assistant')
  const actionNumbers = new Set(actions.map(({ number }) => number))
  const answers = words.filter(({ number }) => !actionNumbers.has(number + 1))
  const notices = history.withRole('context').filter((entry) => nameOf(entry).startsWith('subagent'))

  const wishes: Wish[] = [
    ...rules,
    ...shortestFirst(latest),
    // A Brain that wakes after its own decision has to tell the user what that did.
    ...shortestFirst(latestActions.filter(({ block }) => block.tokens <= LATEST_ACTION_TOKENS)),
    ...newest(actions, NEWEST.namedFirst).map(mainEntry).map(named),
    ...views.slice(0, NEWEST.namedFirst).map(({ holder }) => named(holder)),
    ...overwritten.map(({ holder }) => named(holder)),
    ...[...newest(answers, NEWEST.words), ...newest(notices, NEWEST.words)].map(named),
    ...references.small,
    { form: 'longer', entries: latest },
    ...askedWishes(history, files, asked),
    ...fileTexts.likely,
    ...references.prose,
    ...newest(answers, NEWEST.words).map((entry) => whole([entry])),
    ...newest(words, NEWEST.words).map((entry) => whole([entry], 'spare')),
    ...newest(notices, NEWEST.words).map((entry) => whole([entry], 'lasting')),
    ...views.slice(0, NEWEST.named).map(({ holder }) => named(holder)),
    ...newest(answers, NEWEST.namedFirst).map(named),
    ...newest(actions, NEWEST.named).map(mainEntry).map(named),
    ...fileTexts.others,
    ...answers.toReversed().map((entry) => whole([entry], 'spare')),
    ...stepWishes(history, files),
    ...(isOneOff ? words.toReversed().map((entry) => whole([entry], 'lasting')) : []),
  ]
  return { always, latest, wishes }
}
