import { inflateSync } from 'node:zlib'
import { COLOURS } from '../../src/cli/commands/probe/picture.ts'
import { startBrain } from '../support/brain.ts'

/** The colours along the middle row of the probe's PNG. */
function coloursIn(image) {
  const png = Buffer.from(image.data, 'base64')
  const stride = 1 + png.readUInt32BE(16) * 3
  const row = inflateSync(png.subarray(png.indexOf('IDAT') + 4)).subarray(stride * (png.readUInt32BE(20) >> 1) + 1)
  const nameAt = (at) =>
    Object.keys(COLOURS).find((name) => row.subarray(at, at + 3).equals(Buffer.from(COLOURS[name])))
  const names = Array.from({ length: (stride - 1) / 3 }, (_, x) => nameAt(x * 3))
  return names.filter((name, x) => name && name !== names[x - 1])
}

/**
 * A scripted Brain that answers the probe from the tool results still in its view.
 * `keeps` is how long one stays there: for the `chat`, the `turn`, the `request` or only the `page`.
 * With `script` it prints only a request's last page, unless that reminds it to print them all.
 */
export function startSubject(
  daemon,
  { keeps = 'chat', blind = false, script = false, cut = (text) => text, reword = (text) => text, ...options } = {},
) {
  let view = []
  let request = []
  const answer = ({ entries: [entry] }) => {
    const printed = script && !request.at(-1).includes('print each reply') ? request.slice(-1) : request
    const seen = printed.join('\n')
    const [, ledger, rows] = /showed ledger (\w+).*rows ([\d, ]+)/.exec(seen) ?? []
    const shown = view.find((text) => text.includes(`This is ledger ${ledger}`))
    if (ledger)
      return shown
        ? rows
            .split(', ')
            .map((row) => new RegExp(`row ${row}: (\\w+)`).exec(shown)[1])
            .join(' ')
        : 'NONE'
    if (entry?.images[0]) return blind ? 'NONE' : coloursIn(entry.images[0]).join(', ')
    return [...seen.matchAll(/MARKER \d+: (\w+)/g)].map((match) => match[1]).join(' ') || 'ok'
  }
  const brain = startBrain(daemon, (snapshot) => ({ kind: 'final', text: reword(answer(snapshot)) }), {
    repeatEvery: 0,
    cut,
    ...options,
  })
  brain.on('forgot', () => {})
  brain.on('reply', ({ header, text }) => {
    if (header.status === 'rest' && keeps === 'turn') view = []
    if (!header.mark) return
    const first = Number.parseInt(header.page ?? '1', 10) === 1
    request = [...(first || keeps === 'page' ? [] : request), cut(text)]
    view = ['chat', 'turn'].includes(keeps) ? [...view, cut(text)] : request
  })
  return brain
}
