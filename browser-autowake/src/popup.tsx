import { type JSX, render } from 'preact'
import { chatName, fixOf } from '../../src/contract/wake-text.ts'
import { WAKE } from '../../src/contract/words/wake.ts'
import { ChatPill, Note, Pill, Prose } from '../../src/dashboard/page/pill.tsx'
import type { ChatRow, Command, PopupView } from './messages.ts'

let port: chrome.runtime.Port

function tell(command: Command): void {
  port.postMessage(command)
}

function PairForm(): JSX.Element {
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault()
        tell({ type: 'pair', code: String(new FormData(event.currentTarget).get('code')) })
      }}
    >
      <p>
        <Prose text="Get a code from the dashboard, or from `dsh-fusion browser --pair`." />
      </p>
      <input name="code" aria-label="Pairing code" placeholder="Pairing code" autocomplete="off" required />
      <button type="submit" class="primary">
        Pair
      </button>
      <p class="note">{WAKE.en.risk}</p>
    </form>
  )
}

function Chat({ chat, routes }: { chat: ChatRow; routes: string[] }): JSX.Element {
  const { id, title, route, status, unpicked } = chat
  return (
    <li aria-label={title}>
      <div class="line">
        <span class="strong clip grow">{chatName(id)}</span>
        {status ? <ChatPill status={status} /> : route && <Pill tone="bad">Not woken</Pill>}
      </div>
      {title !== chatName(id) && <p class="note clip">{title}</p>}
      {status && <Note text={fixOf({ status })} />}
      {unpicked && <Note text={WAKE.en.unpicked} />}
      <div class="line">
        <select
          class="grow"
          aria-label={`Route of ${title}`}
          value={route ?? ''}
          onChange={({ currentTarget }) => tell({ type: 'bind', chat: id, route: currentTarget.value || null })}
        >
          <option value="">Not bound</option>
          {[...new Set([...routes, ...(route ? [route] : [])])].map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
        {status === 'stopped' && (
          <button type="button" onClick={() => tell({ type: 'resume', chat: id })}>
            Resume
          </button>
        )}
      </div>
    </li>
  )
}

function ConnectorName({ name }: { name: string }): JSX.Element {
  return (
    <label class="line connector">
      <span class="note">Connector name</span>
      <input
        class="grow"
        defaultValue={name}
        placeholder="Pick none"
        maxLength={100}
        // A popup may close with no change event.
        onInput={({ currentTarget }) => tell({ type: 'connector', name: currentTarget.value })}
      />
    </label>
  )
}

function Chats({ link, routes, chats, connector }: PopupView): JSX.Element {
  const waiting = routes.reduce((sum, route) => sum + route.waiting, 0)
  return (
    <>
      <ul class="rows">
        {chats
          .toSorted((a, b) => Number(b.isCurrent) - Number(a.isCurrent) || a.id.localeCompare(b.id))
          .map((chat) => (
            <Chat key={chat.id} chat={chat} routes={routes.map(({ id }) => id)} />
          ))}
      </ul>
      {chats.length === 0 && (
        <p class="empty">
          Send a ChatGPT chat its starting message, then bind it here. Reload a tab that is older than this extension.
        </p>
      )}
      <ConnectorName name={connector} />
      <footer class="line">
        <span class="grow note">
          {link === 'offline' ? <Prose text={WAKE.en.offline} /> : `Requests waiting for a Brain: ${waiting}`}
        </span>
        <button type="button" class="quiet" onClick={() => tell({ type: 'unpair' })}>
          Unpair
        </button>
      </footer>
    </>
  )
}

function Popup(view: PopupView): JSX.Element {
  const { link, error } = view
  return (
    <>
      <header class="line">
        <img src="icon.png" alt="" width="24" height="24" />
        <h1 class="grow">dsh-fusion auto-wake</h1>
        {link === 'connected' && <Pill tone="good">Connected</Pill>}
        {link === 'offline' && <Pill tone="bad">Offline</Pill>}
      </header>
      {error && (
        <p class="failure" role="alert">
          <Prose text={error} />
        </p>
      )}
      {link === 'unpaired' ? <PairForm /> : <Chats {...view} />}
    </>
  )
}

function connect(): void {
  port = chrome.runtime.connect({ name: 'popup' })
  port.onMessage.addListener((view: PopupView) => render(<Popup {...view} />, document.body))
  port.onDisconnect.addListener(() => setTimeout(connect, 100))
}

connect()
