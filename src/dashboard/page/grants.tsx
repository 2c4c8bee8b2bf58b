import type { JSX } from 'preact'
import type { GrantView } from '../../contract/access.ts'
import { api } from './api.ts'
import { ago } from './format.ts'
import { Action, Card, Empty } from './parts.tsx'
import { Pill } from './pill.tsx'

export function Grants({ grants }: { grants: GrantView[] }): JSX.Element {
  return (
    <Card title="Grants">
      {grants.length === 0 && <Empty>No client has signed in with OAuth.</Empty>}
      <ul class="rows">
        {grants.map(({ id, clientName, returnsTo, usable, createdAt, lastUsedAt }) => (
          <li key={id}>
            <div class="line">
              <bdi class="strong clip">{clientName}</bdi>
              {!usable && <Pill tone="warn">Former address</Pill>}
              <span class="grow" />
              <Action
                label="Revoke"
                subject={`the grant for ${returnsTo}`}
                consequence="Its tokens stop working at once. To come back, the client has to be approved again with the owner password."
                act={() => api('POST /dashboard/api/grants/:id/revoke', { id })}
              />
            </div>
            <p class="note">{`${returnsTo} · given ${ago(createdAt)} · ${lastUsedAt ? `used ${ago(lastUsedAt)}` : 'never used'}`}</p>
          </li>
        ))}
      </ul>
    </Card>
  )
}
