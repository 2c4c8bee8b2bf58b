import type { JSX } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { messageOf } from '../../base/errors.ts'
import type { AutowakeView, ChatView, Pairing } from '../../contract/wake.ts'
import { chatName, chatUrl, fixOf } from '../../contract/wake-text.ts'
import { WAKE } from '../../contract/words/wake.ts'
import { api } from './api.ts'
import { language } from './language.ts'
import { Action, Ago, Card, CopyField, Empty, Failure, Modal } from './parts.tsx'
import { ChatPill, Note, Pill, Prose } from './pill.tsx'

function PairingSteps({ pairing: { code, folder }, onClose }: { pairing: Pairing; onClose(): void }): JSX.Element {
  return (
    <Modal kind="question" title="Pair a browser" onClose={onClose}>
      <p>{WAKE[language].risk}</p>
      <p>
        <Prose text="1. In `chrome://extensions`, turn on Developer mode, choose Load unpacked, and pick this folder." />
      </p>
      <CopyField label="Copy folder" text={folder} />
      <p>2. Paste this code into the extension’s popup. It works once, within 10 minutes.</p>
      <CopyField label="Copy code" text={code} />
      <Note text="Or run `dsh-fusion browser`, which does both in a profile of its own." />
    </Modal>
  )
}

function ChatRow({ chat, resume }: { chat: ChatView; resume(): void }): JSX.Element {
  const { id, route, status, brain, isCard, unpicked } = chat
  return (
    <li>
      <div class="line">
        {isCard ? (
          <span class="strong">{chatName(id)}</span>
        ) : (
          <a class="strong" href={chatUrl(id)} target="_blank" rel="noreferrer">
            {chatName(id)}
          </a>
        )}
        <ChatPill status={status} />
        <span class="grow" />
        {status === 'stopped' && (
          <button type="button" class="quiet" onClick={resume}>
            Resume
          </button>
        )}
      </div>
      <p class="note">{[route, brain && `Brain ${brain}`, isCard && 'by its card'].filter(Boolean).join(' · ')}</p>
      <Note text={fixOf(chat)} />
      {unpicked && <Note text={WAKE[language].unpicked} />}
    </li>
  )
}

export function Autowake({ autowake: { browsers, chats, cards } }: { autowake: AutowakeView }): JSX.Element {
  const [pairing, setPairing] = useState<Pairing>()
  const [error, setError] = useState<string>()
  const fail = (failure: unknown): void => setError(messageOf(failure))
  const resume = (id: string): Promise<void> => api('POST /dashboard/api/chats/:id/resume', { id }).catch(fail)
  // A new browser means that the code was used.
  useEffect(() => setPairing(undefined), [browsers[0]?.id])
  const pair = (
    <button type="button" onClick={() => api('POST /dashboard/api/pairing').then(setPairing, fail)}>
      Pair a browser
    </button>
  )
  return (
    <Card title="Auto-wake" aside={pair}>
      <Failure text={error} />
      {browsers.length + cards.length === 0 && (
        <Empty>Off. Turn on “Keep this chat awake” on the card in a chat, or pair the optional extension.</Empty>
      )}
      <ul class="rows">
        {[...cards, ...chats].map((chat) => (
          <ChatRow key={chat.id} chat={chat} resume={() => resume(chat.id)} />
        ))}
        {browsers.map(({ id, pairedAt, connected }) => (
          <li key={id}>
            <div class="line">
              <span class="strong">Browser {id}</span>
              <Pill tone={connected ? 'good' : 'plain'}>{connected ? 'Connected' : 'Offline'}</Pill>
              <span class="grow" />
              <Action
                label="Unpair"
                subject={`browser ${id}`}
                consequence="Its token stops working, and its chats are no longer woken."
                act={() => api('POST /dashboard/api/browsers/:id/unpair', { id })}
              />
            </div>
            <p class="note">
              Paired <Ago at={pairedAt} />
              {connected && chats.length === 0 && '. Bind a chat in the extension’s popup.'}
            </p>
          </li>
        ))}
      </ul>
      {pairing && <PairingSteps pairing={pairing} onClose={() => setPairing(undefined)} />}
    </Card>
  )
}
