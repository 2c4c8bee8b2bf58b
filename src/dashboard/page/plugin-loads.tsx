import type { JSX } from 'preact'
import type { DashboardState } from '../../contract/dashboard.ts'
import { ago } from './format.ts'
import { useNow } from './live.tsx'
import { Card, Empty } from './parts.tsx'
import { Pill } from './pill.tsx'

export function PluginLoads({ loads }: { loads: DashboardState['pluginLoads'] }): JSX.Element {
  const now = useNow()
  return (
    <Card title="DSH">
      {loads.length === 0 && <Empty>No DSH has loaded the plugin yet.</Empty>}
      <ul class="rows">
        {loads.map(({ dshVersion, profile, accepted, at }) => (
          <li key={profile}>
            <div class="line">
              <bdi class="strong clip">{`DSH ${dshVersion}`}</bdi>
              {!accepted && (
                <Pill tone="bad" settled>
                  Refused the adapter
                </Pill>
              )}
            </div>
            <p class="note">{`${profile} profile · loaded the plugin ${ago(at, now)}`}</p>
          </li>
        ))}
      </ul>
    </Card>
  )
}
