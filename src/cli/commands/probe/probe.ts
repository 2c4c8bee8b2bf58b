import { FusionError } from '../../../base/errors.ts'
import { readRoutes } from '../../../config/config-files.ts'
import { editRoutes } from '../../../config/edit-settings.ts'
import { findRoute, type Route } from '../../../config/routes.ts'
import { callDaemon } from '../../../contract/control-client.ts'
import { startMessage, wakeMessage } from '../../../contract/prompts.ts'
import { Guide } from '../../ui/guide.ts'
import { Asker, isAwake } from './asker.ts'
import { type Findings, Probe, type RouteSettings, settingsFor } from './measure.ts'

interface ProbeOptions {
  route?: string
  /** Whether to test memory across turns, for which somebody must wake the chat. */
  turns: boolean
  /** Seconds to wait for somebody to start or wake it. */
  wait: number
  save?: boolean
  json?: boolean
}

const bytes = (count: number): string => `${count.toLocaleString('en-US')} bytes`
const verdict =
  (subject: string) =>
  (found: boolean | null): string =>
    `${subject}: ${found === null ? 'not measured' : found ? 'yes' : 'no'}`

function describePages({ pageBytes, cutAt }: Pick<Findings, 'pageBytes' | 'cutAt'>): string {
  if (pageBytes === 0) return 'Largest whole page: none of those tried'
  return `Largest whole page: ${bytes(pageBytes)} (${cutAt ? `${bytes(cutAt)} were cut` : 'the largest tried'})`
}

/** With no name, the first route that has a chat polling. */
async function chooseRoute(home: string, name: string | undefined): Promise<Route> {
  const status = await callDaemon('GET /v1/status', { home })
  return findRoute(readRoutes(home), name ?? status.routes.find(({ brains }) => brains.some(isAwake))?.id)
}

async function callForBrain(guide: Guide, asker: Asker): Promise<void> {
  const brains = await asker.brains()
  const awake = brains.filter(isAwake).length
  if (awake > 1) guide.warn(`${awake} chats serve this route. Memory can be measured only while one of them answers.`)
  if (awake > 0) return
  const resting = brains.some(({ state }) => state === 'resting')
  guide.info(resting ? 'The chat is resting. Send it this:' : 'No chat is polling. Send this in a new chat:')
  guide.copyable(resting ? wakeMessage() : startMessage(asker.route.bindingKey))
}

async function acrossTurns(guide: Guide, probe: Probe, wait: number): Promise<boolean | null> {
  const ended = await guide.busy('Letting the chat end its turn', () => probe.turnEnded())
  guide.done(ended ? 'The chat has ended its turn' : 'The chat polled on, so memory across turns is not measured')
  if (!ended) return null
  guide.info('Once ChatGPT has finished its reply, send this in the same chat:')
  guide.copyable(wakeMessage())
  const label = `Waiting up to ${wait} s for the next turn`
  return guide.step(label, () => probe.remembersAcrossTurns(wait), verdict('Remembers across turns'))
}

async function measure(guide: Guide, asker: Asker, { turns, wait }: ProbeOptions): Promise<Findings> {
  let advised = ''
  const probe = new Probe(asker, {
    onWaiting(reason, message) {
      if (['resting', 'stalled'].includes(reason) && message !== advised) guide.warn(message)
      advised = message
    },
  })
  const findOut = (label: string, subject: string, work: () => Promise<boolean | null>): Promise<boolean | null> =>
    guide.step(label, work, verdict(subject))

  await guide.step('Waiting for the chat', () => probe.showLedger(wait), 'The chat answers')
  const onTry = (size: number): void => guide.relabel(`Trying a page of ${bytes(size)}`)
  const pages = await guide.step('Trying page sizes', () => probe.largestPage(onTry), describePages)
  const describe = ({ remembersPages }: Pick<Findings, 'remembersPages'>): string =>
    verdict('Remembers earlier pages of a request')(remembersPages)
  const { remembersPages, printsReplies } = pages.pageBytes
    ? await guide.step('Trying several pages', () => probe.severalPages(), describe)
    : { remembersPages: null, printsReplies: null }
  const seesImages = await findOut('Trying an image', 'Sees images', () => probe.seesImages())
  const rest = turns && remembersPages === true
  const remembersInTurn = await findOut(
    'Asking about the first request',
    'Remembers earlier requests of its turn',
    () => probe.remembersInTurn(rest),
  )
  const { secondsPerCall } = probe
  guide.done(`Time per call: ${secondsPerCall.toFixed(1)} s`)
  if (rest && !remembersInTurn)
    guide.info('The chat was told to rest. `dsh-fusion prompt --wake` prints what wakes it.')
  const remembersAcrossTurns = rest && remembersInTurn ? await acrossTurns(guide, probe, wait) : null
  return { ...pages, remembersPages, printsReplies, remembersInTurn, remembersAcrossTurns, seesImages, secondsPerCall }
}

async function offerToSave(
  guide: Guide,
  home: string,
  route: Route,
  settings: RouteSettings,
  save?: boolean,
): Promise<boolean> {
  const changes = Object.entries(settings).map(([key, value]) => `${key}: ${route[key as keyof Route]} → ${value}`)
  if (changes.length === 0) {
    guide.info(`Nothing to change on ${route.id}`)
    return false
  }
  guide.info(`Settings for ${route.id} that match this chat:\n${changes.join('\n')}`)
  if (!save && !(await guide.confirm('Save them?', { unasked: false }))) {
    guide.info('Not saved. Put them in model-bindings.json, or run the probe with --save.')
    return false
  }
  await editRoutes(home, (routes) => {
    const written = routes.find((one) => `${one.modelId.trim()}/${one.reasoningEffort.trim()}` === route.id)
    if (!written) throw new FusionError('unknown_route', `${route.id} was removed meanwhile, so nothing was saved.`)
    Object.assign(written, settings)
  })
  guide.done('Saved. They hold from the next request on')
  return true
}

export async function probeRoute(guide: Guide, home: string, options: ProbeOptions): Promise<void> {
  const route = await chooseRoute(home, options.route)
  const asker = new Asker(home, route)
  guide.info(`Probing ${route.id} with about ten requests. They hold random codes and nothing of yours.`)
  await callForBrain(guide, asker)
  const findings = await measure(guide, asker, options)
  if (findings.pageBytes === 0) {
    guide.warn('Even the smallest page did not come back whole. Read the chat to see why, and try a stronger model.')
  } else if (findings.remembersPages === false) {
    guide.warn('This chat loses part of any request longer than a page. No setting mends that: try another model.')
  } else if (findings.printsReplies === false) {
    guide.warn(
      'This chat calls from a script that does not print every page, so it misses most of a long request. ' +
        'Tell it: "Always print each reply of dsh-fusion whole." Or start a new chat with `dsh-fusion prompt`.',
    )
  }
  const settings = settingsFor(findings, route)
  const saved = await offerToSave(guide, home, route, settings, options.save)
  if (options.json) console.log(JSON.stringify({ route: route.id, ...findings, settings, saved }, null, 2))
}

export async function probeCommand(home: string, options: ProbeOptions): Promise<void> {
  const guide = new Guide('probe', options)
  await probeRoute(guide, home, options)
  if (guide.interactive) guide.outro('Done.')
}
