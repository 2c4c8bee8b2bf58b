import type { JSX } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import type { SnapshotView } from '../../contract/overview.ts'
import { compact, plural } from './format.ts'
import { useGet } from './loaded.ts'
import { Failure, More } from './parts.tsx'

// A snapshot can run to many megabytes. Only what is opened is laid out, and that a piece at a time.
const FIRST_PARTS = 50
const PIECE = 20_000

type Part = SnapshotView['entries'][number] & { key: number }

function partsOf({ system, catalog, entries, decision }: SnapshotView): Part[] {
  return [
    { label: 'System prompt', text: system },
    { label: 'Catalog', text: catalog },
    ...entries,
    ...(decision ? [{ label: 'Decision', text: JSON.stringify(decision, null, 2) }] : []),
  ].map((part, key) => ({ ...part, key }))
}

function PartView({ label, text, found }: Part & { found: RegExp }): JSX.Element {
  const [length, setLength] = useState(0)
  // A match far into a long text is what the reader is after, so the view starts just before it.
  const match = text.search(found)
  const start = match > PIECE / 10 ? match - 200 : 0
  const rest = text.length - start - length
  return (
    <details onToggle={({ currentTarget }) => setLength(currentTarget.open ? PIECE : 0)}>
      <summary class="line">
        <span class="strong clip">{label}</span>
        <span class="grow clip dim">{text.slice(start, start + 120)}</span>
        <span class="number dim">{compact(text.length)}</span>
      </summary>
      {length > 0 && <pre>{`${start > 0 ? '… ' : ''}${text.slice(start, start + length)}`}</pre>}
      {length > 0 && rest > 0 && (
        <More onClick={() => setLength(length * 4)}>Show more of {compact(rest)} characters</More>
      )}
    </details>
  )
}

export function Snapshot({ id, version }: { id: string; version: unknown }): JSX.Element {
  const { value, error } = useGet('GET /dashboard/api/requests/:id/snapshot', id, version)
  const [search, setSearch] = useState('')
  const [shown, setShown] = useState(FIRST_PARTS)
  const found = useMemo(() => new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i'), [search])
  const parts = useMemo(
    () => value && partsOf(value).filter(({ label, text }) => found.test(label) || found.test(text)),
    [value, found],
  )
  if (!parts) return error ? <Failure text={error} /> : <p class="note">Loading…</p>
  return (
    <>
      <input
        type="search"
        aria-label="Search the snapshot"
        placeholder="Search the snapshot"
        maxLength={200}
        onInput={({ currentTarget }) => setSearch(currentTarget.value)}
      />
      <div class="snapshot">
        {parts.length > shown && (
          <More onClick={() => setShown(shown * 4)}>Show more of {plural(parts.length - shown, 'earlier part')}</More>
        )}
        {parts.slice(-shown).map((part) => (
          <PartView {...part} key={part.key} found={found} />
        ))}
        {parts.length === 0 && <p class="empty">Nothing matches.</p>}
      </div>
    </>
  )
}
