import type { Route } from '../config/core.ts'
import type { Upload } from '../contract/request.ts'
import { type Block, hashBlock } from '../contract/snapshot.ts'
import { blockKey } from '../journal/block-keys.ts'
import type { StoredBlock } from '../journal/stored-block.ts'
import { admit, overflow, tokenLimit } from '../queue/admission.ts'
import type { Queue } from '../queue/queue.ts'
import type { Request } from '../queue/requests.ts'
import type { Masking } from './masking/masker.ts'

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

/** The blocks of a large upload, a few at a time. */
export type BlockParts = AsyncIterable<Block[]>

/** Gives a function that measures the blocks of one upload that the journal lacks, and makes room for them. */
function intakeFor(
  queue: Queue,
  route: Route,
  upload: Upload,
  named: Set<string>,
  prepare: PrepareBlocks,
): (offered: Block[]) => Promise<StoredBlock[]> {
  let tokensLeft = tokenLimit(route, upload)
  return async (offered) => {
    const lacking = offered
      .map((block): [string, Block] => [blockKey(hashBlock(block), route), block])
      .filter(([key]) => named.has(key) && !queue.snapshots.has(key))
    const blocks = await prepare(new Map(lacking), { maxTokens: tokensLeft, masking: queue.masking(route) })
    for (const { tokens } of blocks ?? []) tokensLeft -= tokens
    if (!blocks || tokensLeft < 0) throw overflow(route, upload)
    const bytes = blocks.reduce((sum, block) => sum + block.bytes + (block.attachment?.length ?? 0), 0)
    await queue.retention.makeRoom(bytes, queue.clock.now())
    return blocks
  }
}

/**
 * Journals an upload as a request, unless its id already names one. Each of `parts` is written before the next is read,
 * so memory holds one. The upload's own blocks are committed with the request.
 */
export async function takeUpload(
  queue: Queue,
  sent: Upload,
  prepare: PrepareBlocks,
  parts?: BlockParts,
): Promise<Request> {
  const known = queue.requests.byId(sent.id)
  if (known) return known
  const route = admit(queue, sent)
  const upload = withKeys(sent, route)
  const named = new Set([upload.system, upload.catalog, ...upload.append])
  const take = intakeFor(queue, route, upload, named, prepare)
  const release = queue.snapshots.hold(named)
  let written = 0
  try {
    for await (const part of parts ?? []) {
      const blocks = await take(part)
      queue.transaction(() => queue.snapshots.addBlocks(blocks))
      written += blocks.length
    }
    return queue.enqueue(upload, await take(upload.blocks))
  } catch (error) {
    // The sweep starts once this call has let go of the parts.
    if (written > 0) queue.retention.dropLeftovers(error)
    throw error
  } finally {
    release()
  }
}
