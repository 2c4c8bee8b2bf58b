import { blockKey } from '../protocol/block-keys.ts'
import type { Route } from '../protocol/config.ts'
import type { Upload } from '../protocol/control.ts'
import type { Masking } from '../protocol/masking/masker.ts'
import { type Block, hashBlock } from '../protocol/snapshot.ts'
import type { StoredBlock } from '../protocol/stored-block.ts'
import { admit, overflow, tokenLimit } from '../queue/admission.ts'
import type { Queue } from '../queue/queue.ts'
import type { Request } from '../queue/requests.ts'

/** Gives undefined for blocks that hold more than `maxTokens`. */
export type PrepareBlocks = (
  blocks: Map<string, Block>,
  options: { maxTokens: number; masking: Masking },
) => Promise<StoredBlock[] | undefined>

/** The upload, with each hash replaced by the key under which the route keeps that content. */
function withKeys(upload: Upload, route: Route): Upload {
  const key = (hash: string): string => blockKey(hash, route)
  const { system, catalog, base, append } = upload
  return { ...upload, system: key(system), catalog: key(catalog), base: base && key(base), append: append.map(key) }
}

/** Journals an upload as a request, unless its id already names one. */
export async function takeUpload(queue: Queue, sent: Upload, prepare: PrepareBlocks): Promise<Request> {
  const known = queue.requests.byId(sent.id)
  if (known) return known
  const route = admit(queue, sent)
  const upload = withKeys(sent, route)
  const named = new Set([upload.system, upload.catalog, ...upload.append])
  const offered = upload.blocks
    .map((block): [string, Block] => [blockKey(hashBlock(block), route), block])
    .filter(([hash]) => named.has(hash))
  const blocks: StoredBlock[] = []
  // Retention can drop a block while others are being measured, or to make room for them, so look again after each.
  for (;;) {
    const bytes = blocks.reduce((sum, block) => sum + block.bytes + (block.attachment?.length ?? 0), 0)
    await queue.retention.makeRoom(bytes, queue.clock.now())
    const lacking = new Map(offered.filter(([hash]) => named.has(hash) && !queue.snapshots.has(hash)))
    if (lacking.size === 0) return queue.enqueue(upload, blocks)
    const prepared = await prepare(lacking, { maxTokens: tokenLimit(route, upload), masking: queue.masking(route) })
    if (!prepared) throw overflow(route, upload)
    for (const block of prepared) {
      blocks.push(block)
      named.delete(block.hash)
    }
  }
}
