import { LRUCache } from 'lru-cache'
import { z } from 'zod'
import { FusionError } from '../base/errors.ts'
import { type Image, imageSchema, type Tool, toolSchema } from '../contract/snapshot.ts'
import { linkKey } from './block-keys.ts'
import type { Journal } from './journal.ts'
import { jsonColumn } from './json-column.ts'
import { type BlockInfo, labelSchema, type StoredBlock } from './stored-block.ts'

export interface Size {
  entries: number
  tokens: number
  bytes: number
}

/** `head` is the last link of the history, or null for an empty one. */
export interface Snapshot extends Size {
  system: string
  catalog: string
  head: string | null
}

interface InfoRow extends Omit<BlockInfo, 'label' | 'pieces'> {
  label: string
  pieces: Uint8Array
}

type Content = Pick<StoredBlock, 'body' | 'attachment'>

/** The line that names an entry costs about this much. */
const LABEL_TOKENS = 8

const UPLOAD_AGAIN =
  'Cancel the request that waits and run `dsh-fusion requests purge`. DSH then uploads the session again.'
const readLabel = jsonColumn('blocks.label', labelSchema, UPLOAD_AGAIN)
const readTools = jsonColumn('blocks.attachment', z.array(toolSchema), UPLOAD_AGAIN)
/** The megabytes of base64 were checked at upload, and are not scanned again for each reply. */
const readImages = jsonColumn('blocks.attachment', z.array(imageSchema.extend({ data: z.string() })), UPLOAD_AGAIN)

function toInfo(row: InfoRow): BlockInfo {
  return { ...row, label: readLabel(row.label), pieces: new Uint16Array(row.pieces.slice().buffer) }
}

function missing(): FusionError {
  return new FusionError('missing_content', 'The journal lacks a part of this snapshot.', 'Send it whole.')
}

/** Content-addressed blocks, and histories as chains of links to them. */
export class Snapshots {
  readonly #journal: Journal
  /** A long block is read once for all of its pages. */
  readonly #contents = new LRUCache<string, Content>({
    max: 32,
    maxSize: 96 * 1024 * 1024,
    sizeCalculation: ({ body, attachment }) => 1 + body.length + (attachment?.length ?? 0),
    ttl: 120_000,
    ttlAutopurge: true,
  })
  /** By head. The steps that follow a folded delivery each look through the whole history. */
  readonly #histories = new LRUCache<string, BlockInfo[]>({
    max: 8,
    maxSize: 10_000,
    sizeCalculation: (entries) => 1 + entries.length,
    ttl: 120_000,
    ttlAutopurge: true,
  })

  /** For each upload under way, the blocks that it names. */
  readonly #held = new Set<ReadonlySet<string>>()

  constructor(journal: Journal) {
    this.#journal = journal
  }

  has(hash: string): boolean {
    return this.#journal.get('SELECT 1 FROM blocks WHERE hash = ?', hash) !== undefined
  }

  /** Whether it has the block under this key, or under the same key with a variant. */
  hasAnyMasking(plainKey: string): boolean {
    // The sign before a variant is `.`, and the next one in ASCII is `/`.
    return this.#journal.get("SELECT 1 FROM blocks WHERE hash >= ?1 AND hash < ?1 || '/'", plainKey) !== undefined
  }

  /**
   * Keeps sweeps from deleting the blocks of an upload, which no request refers to yet. Returns a function that ends
   * the hold.
   */
  hold(hashes: ReadonlySet<string>): () => void {
    this.#held.add(hashes)
    return () => this.#held.delete(hashes)
  }

  isHeld(hash: string): boolean {
    for (const hashes of this.#held) if (hashes.has(hash)) return true
    return false
  }

  addBlocks(blocks: StoredBlock[]): void {
    for (const { hash, tokens, bytes, label, pieces, body, attachment } of blocks) {
      const sql = 'INSERT OR IGNORE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?)'
      this.#journal.run(sql, hash, tokens, bytes, JSON.stringify(label), pieces, body, attachment)
    }
  }

  /** Writes only the blocks and links that are new. Call it in a transaction. */
  store(
    parts: { system: string; catalog: string; base: string | null; append: string[] },
    blocks: StoredBlock[],
  ): Snapshot {
    this.addBlocks(blocks)
    let head = parts.base
    const size = this.sizeOf(head)
    if (!size) throw missing()
    const add = (hash: string): void => {
      const block = this.#journal.get<Size>('SELECT tokens, bytes FROM blocks WHERE hash = ?', hash)
      if (!block) throw missing()
      size.tokens += block.tokens + LABEL_TOKENS
      size.bytes += block.bytes
    }
    for (const block of parts.append) {
      add(block)
      const parent = head
      head = linkKey(parent, block)
      const sql = 'INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?, ?, ?)'
      this.#journal.run(sql, head, parent, block, ++size.entries, size.tokens, size.bytes)
    }
    add(parts.system)
    add(parts.catalog)
    return { system: parts.system, catalog: parts.catalog, head, ...size }
  }

  /** Undefined for a history that the journal no longer holds. */
  sizeOf(head: string | null): Size | undefined {
    if (head === null) return { entries: 0, tokens: 0, bytes: 0 }
    return this.#journal.get<Size>('SELECT entries, tokens, bytes FROM links WHERE hash = ?', head)
  }

  /** The entries after the first `skip`, oldest first, with the link that they follow. Skipped entries are not read. */
  history(head: string | null, skip = 0): { after: string | null; entries: BlockInfo[] } {
    const rows = this.#journal.all<InfoRow & { parent: string | null }>(
      `WITH RECURSIVE chain AS (
         SELECT parent, block, entries FROM links WHERE hash = ?1 AND entries > ?2
         UNION ALL
         SELECT l.parent, l.block, l.entries FROM chain c JOIN links l ON l.hash = c.parent WHERE l.entries > ?2)
       SELECT parent, hash, tokens, bytes, label, pieces FROM chain CROSS JOIN blocks ON hash = block ORDER BY entries`,
      head,
      skip,
    )
    return { after: rows[0] ? rows[0].parent : head, entries: rows.map(toInfo) }
  }

  /** All entries of an open request. If they have grown from an `earlier` head that was read so, only the new ones are read. */
  wholeHistory(head: string | null, earlier?: string | null): BlockInfo[] {
    const cached = head && this.#histories.get(head)
    if (cached) return cached
    const known = (earlier && this.#histories.get(earlier)) || []
    const { after, entries } = this.history(head, known.length)
    if (known.length > 0 && after !== earlier) return this.wholeHistory(head)
    const whole = known.concat(entries)
    if (earlier) this.#histories.delete(earlier)
    if (head) this.#histories.set(head, whole)
    return whole
  }

  info(hash: string): BlockInfo {
    const row = this.#journal.get<InfoRow>('SELECT hash, tokens, bytes, label, pieces FROM blocks WHERE hash = ?', hash)
    if (!row) throw missing()
    return toInfo(row)
  }

  content(hash: string): Content {
    const cached = this.#contents.get(hash)
    if (cached) return cached
    const row = this.#journal.get<Content>('SELECT body, attachment FROM blocks WHERE hash = ?', hash)
    if (!row) throw missing()
    const content = { ...row, body: Buffer.from(row.body.buffer, row.body.byteOffset, row.body.length) }
    if (content.body.length + (row.attachment?.length ?? 0) > 64 * 1024) this.#contents.set(hash, content)
    return content
  }

  tools(catalog: string): Tool[] {
    return readTools(this.content(catalog).attachment ?? '')
  }

  /** The images of an entry. Call it only if the entry's label says that it has some. */
  images(entry: string): Image[] {
    return readImages(this.content(entry).attachment ?? '')
  }

  /** Drops the copies in memory, of which some may have been deleted from the journal. */
  forget(): void {
    this.#contents.clear()
    this.#histories.clear()
  }
}
