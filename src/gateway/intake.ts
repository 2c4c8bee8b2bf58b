import type { Clock } from '../base/clock.ts'
import type { Route } from '../config/routes.ts'
import type { Upload } from '../contract/request.ts'
import { type Block, hashBlock } from '../contract/snapshot.ts'
import { blockKey } from '../journal/block-keys.ts'
import type { Retention } from '../journal/retention.ts'
import type { Snapshots } from '../journal/snapshots.ts'
import type { StoredBlock } from '../journal/stored-block.ts'
import type { SessionMasking } from '../masking/masker.ts'
import { checkSize, overflow, tokenLimit } from '../queue/admission.ts'
import type { Queue } from '../queue/queue.ts'
import type { Request } from '../queue/requests.ts'
import { aboutOf, firstPromptOf } from './about.ts'
import { plainTextsOf, prepareBlocks } from './blocks.ts'
import { CountsAhead, type CountTokens } from './counts-ahead.ts'
import type { EarlierText } from './earlier-text.ts'
import { MaskedBlock, survey } from './masked-block.ts'
import type { Sequences } from './sequences.ts'
import { UploadKeys } from './upload-keys.ts'

/** The blocks of a large upload, a few at a time. */
export type BlockParts = AsyncIterable<Block[]>

interface Intake {
  queue: Queue
  snapshots: Snapshots
  retention: Retention
  clock: Clock
  count: CountTokens
  masking: SessionMasking
  earlierText: EarlierText
  /** Stores the secrets that `masking` has learnt. It is called in the request's transaction. */
  saveSecrets(): void
  sequences: Sequences
}

/** Each of `parts` is written before the next is read, so memory holds one. The upload's own blocks join its commit. */
export async function takeUpload(
  { queue, snapshots, retention, clock, count, masking, earlierText, saveSecrets, sequences }: Intake,
  { upload, route, parts, signal }: { upload: Upload; route: Route; parts?: BlockParts; signal?: AbortSignal },
): Promise<Request> {
  const keys = new UploadKeys(upload, route)
  const { session } = upload
  let maxTokens = tokenLimit(route, upload)
  /** How many secrets the session knew when the first block was masked. */
  let maskedWith: number | undefined

  /** A block that the journal has may be masked otherwise in this session, and is then another block. */
  async function isStored(block: MaskedBlock): Promise<boolean> {
    if (!snapshots.hasAnyMasking(block.plainKey)) return false
    await block.maskWhole()
    keys.add(block.key)
    return snapshots.has(block.key)
  }

  /** Masks the blocks, measures those that the journal lacks, and makes room for them. */
  async function take(offered: Block[]): Promise<StoredBlock[]> {
    const byHash = new Map(offered.map((block) => [hashBlock(block), block]))
    const masked = [...byHash]
      .filter(([hash]) => keys.awaits(hash))
      .map(([hash, block]) => new MaskedBlock(block, blockKey(hash, route), masking))
    const counts = new CountsAhead(count)
    await survey(masked, maxTokens, (next) =>
      counts.foresee(next.filter(({ plainKey }) => !snapshots.hasAnyMasking(plainKey)).flatMap(plainTextsOf)),
    )
    maskedWith ??= masking.seen.values.length
    const lacking: MaskedBlock[] = []
    for (const block of masked) if (!(await isStored(block))) lacking.push(block)
    const blocks = await prepareBlocks(lacking, { count: counts.count, maxTokens })
    for (const { hash } of blocks ?? []) keys.add(hash)
    // A cancel that overtakes its upload finds no request, and a Brain would spend minutes on one that nobody awaits.
    signal?.throwIfAborted()
    for (const { tokens } of blocks ?? []) maxTokens -= tokens
    if (!blocks || maxTokens < 0) throw overflow(route, upload)
    const bytes = blocks.reduce((sum, block) => sum + block.bytes + (block.attachment?.length ?? 0), 0)
    await retention.makeRoom(bytes, clock.now())
    return blocks
  }

  /** The snapshot and its request are one commit. */
  function commit(blocks: StoredBlock[]): Request {
    // The routes may have changed meanwhile, or the queue have filled.
    const admitted = queue.admit(upload)
    return queue.transaction(() => {
      const snapshot = snapshots.store(keys.resolve(snapshots, queue.requests.lastStep(session)), blocks)
      checkSize(admitted, upload, snapshot)
      const request = queue.enqueue(upload, admitted, snapshot, {
        ...sequences.stepFor(upload, route.id, snapshot, masking),
        ...aboutOf({ queue, masking }, upload, () => firstPromptOf(snapshots, snapshot)),
      })
      saveSecrets()
      return request
    })
  }

  const release = snapshots.hold(keys.held)
  let written = 0
  try {
    for await (const part of parts ?? []) {
      const blocks = await take(part)
      queue.transaction(() => snapshots.addBlocks(blocks))
      written += blocks.length
    }
    const blocks = await take(upload.blocks)
    if (masking.credentials) {
      await earlierText.check(session, masking.seen, () => keys.notBrought(snapshots, queue.requests.lastStep(session)))
      signal?.throwIfAborted()
    }
    // While the blocks were measured, a repeat of the upload may have come first.
    const request = queue.requests.byId(upload.id) ?? commit(blocks)
    if (masking.credentials && upload.purpose === 'step') earlierText.cleared(session, masking.seen, maskedWith ?? 0)
    return request
  } catch (error) {
    // The sweep starts once this call has let go of the parts.
    if (written > 0) retention.dropLeftovers(error)
    throw error
  } finally {
    release()
  }
}
