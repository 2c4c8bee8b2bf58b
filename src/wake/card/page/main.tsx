import { App, applyDocumentTheme } from '@modelcontextprotocol/ext-apps'
import { type JSX, render } from 'preact'
import { CARD_KEY } from '../../../contract/wake-card.ts'
import { Link } from './link.ts'
import { WORDS } from './words.ts'

const TICK_MS = 15_000

function Card({ link }: { link: Link }): JSX.Element {
  const { view, skew, trouble, link: connection } = link.state
  // What it last heard may no longer be true.
  const live = connection === 'connected' ? view : undefined
  const status = live?.status ?? 'loading'
  const { label, hint } =
    connection === 'connected' ? { label: WORDS.status(status), hint: WORDS.hint(status) } : WORDS.link[connection]
  const facts = live && [
    WORDS.waiting(live.waiting),
    live.turnEndsAt && WORDS.turnLeft(Math.ceil((live.turnEndsAt - Date.now() - skew) / 60_000)),
  ]
  const note = trouble ? WORDS.trouble[trouble] : hint
  return (
    <main>
      <header>
        <strong>{WORDS.title}</strong>
        <span class="dim grow">{view?.route}</span>
        <span role="status" class={live?.status ?? connection}>
          {label}
        </span>
      </header>
      {facts && <p>{facts.filter(Boolean).join(' · ')}</p>}
      {note && <p role="alert">{note}</p>}
      <div>
        <button
          type="button"
          role="switch"
          aria-checked={view?.awake ?? false}
          aria-describedby="risk"
          disabled={!live}
          onClick={() => link.switch(!view?.awake)}
        >
          {WORDS.keepAwake}
        </button>
        <span class="grow" />
        <button type="button" disabled={status === 'running' || connection === 'ended'} onClick={() => link.wakeNow()}>
          {WORDS.wakeNow}
        </button>
      </div>
      <small id="risk" class="dim">
        {WORDS.risk}
      </small>
    </main>
  )
}

const app = new App({ name: 'dsh-fusion', version: '1' })
const draw = (): void => render(<Card link={link} />, document.body)
const link: Link = new Link(app, draw)
const followTheme = (): void => applyDocumentTheme(app.getHostContext()?.theme ?? 'light')

app.addEventListener('toolresult', ({ _meta }) => void link.start(_meta?.[CARD_KEY]))
app.addEventListener('hostcontextchanged', followTheme)
draw()
setInterval(draw, TICK_MS)
void app.connect().then(followTheme)
