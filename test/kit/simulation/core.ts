import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import { FusionError } from '../../../src/base/errors.ts'
import { Brains } from '../../../src/brain/brains.ts'
import { describeEntry } from '../../../src/brain/parts.ts'
import type { Reply } from '../../../src/brain/reply.ts'
import { callTool, type ToolCall } from '../../../src/brain/tools.ts'
import { viewBrain } from '../../../src/brain/view.ts'
import type { Gateway } from '../../../src/contract/gateway.ts'
import type { Upload } from '../../../src/contract/request.ts'
import { prepareBlocks } from '../../../src/gateway/blocks.ts'
import { createGateway } from '../../../src/gateway/gateway.ts'
import { takeUpload } from '../../../src/gateway/intake.ts'
import { Callers } from '../../../src/queue/callers.ts'
import { Queue, type QueueOptions } from '../../../src/queue/queue.ts'
import type { Request } from '../../../src/queue/requests.ts'
import { Watchdog } from '../../../src/queue/watchdog.ts'

const count = async (texts: string[]): Promise<number[]> =>
  texts.map((text) => countTokens(text, { disallowedSpecial: new Set() }))

/** One life of the daemon's queue and tools, without the sockets. */
export class Core {
  readonly queue: Queue
  readonly callers: Callers
  readonly gateway: Gateway
  readonly watchdog: Watchdog
  /** Every error that the daemon would log, but for a journal's refusal to write. */
  readonly errors: unknown[] = []
  readonly #brains: Brains

  constructor(options: QueueOptions) {
    this.queue = new Queue(options)
    this.callers = new Callers(this.queue)
    this.watchdog = new Watchdog(this.queue, this.callers, this.#onError)
    this.gateway = createGateway(this.queue, this.callers, { viewBrain, describeEntry })
    this.#brains = new Brains(this.queue)
  }

  upload(upload: Upload): Promise<Request> {
    return takeUpload(this.queue, upload, (blocks, options) => prepareBlocks(blocks, { ...options, count }))
  }

  call(call: ToolCall): Promise<Reply> {
    return callTool(this.#brains, call, this.#onError)
  }

  readonly #onError = (error: unknown): void => {
    if (!(error instanceof FusionError && error.code === 'journal')) this.errors.push(error)
  }
}
