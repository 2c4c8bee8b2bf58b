import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import { FusionError } from '../../../src/base/errors.ts'
import { Brains } from '../../../src/brain/brains.ts'
import { Calls } from '../../../src/brain/calls.ts'
import type { Reply } from '../../../src/brain/reply.ts'
import { callTool, type ToolCall } from '../../../src/brain/tools.ts'
import { Gateway, type GatewayOptions } from '../../../src/gateway/gateway.ts'
import type { Queue } from '../../../src/queue/queue.ts'

export type CoreOptions = Pick<GatewayOptions, 'journal' | 'clock' | 'random' | 'settings'>

const count = async (texts: string[]): Promise<number[]> =>
  texts.map((text) => countTokens(text, { disallowedSpecial: new Set() }))

/** One life of the daemon's gateway and tools, without the sockets. */
export class Core {
  /** Every error that the daemon would log, but for a journal's refusal to write. */
  readonly errors: unknown[] = []
  readonly gateway: Gateway
  readonly queue: Queue
  readonly brains: Brains
  readonly #calls: Calls

  constructor(options: CoreOptions) {
    this.gateway = new Gateway({ secrets: () => [], ...options, count, onError: this.#onError })
    this.queue = this.gateway.queue
    this.brains = new Brains(this.gateway)
    this.#calls = new Calls(this.gateway, this.brains)
  }

  call(call: ToolCall): Promise<Reply> {
    return callTool(this.#calls, call, this.#onError)
  }

  readonly #onError = (error: unknown): void => {
    if (!(error instanceof FusionError && error.code === 'journal')) this.errors.push(error)
  }
}
