import type { FastifyInstance } from 'fastify'
import type { Logger } from 'pino'
import type { Clock } from '../base/clock.ts'
import type { Advice } from '../base/errors.ts'
import type { Settings } from '../config/settings.ts'
import type { DaemonAddress } from '../config/state-folder.ts'
import type { Journal } from '../journal/journal.ts'

/** What each part in `parts/` is given to wire itself into. */
export interface Daemon {
  readonly home: string
  readonly settings: Settings
  readonly journal: Journal
  readonly log: Logger
  readonly clock: Clock
  readonly publicApp: FastifyInstance
  readonly controlApp: FastifyInstance
  /** Each gives values that are masked before a snapshot is journaled. */
  readonly secrets: (() => string[])[]
  /** Each gives what needs the user's attention, for the status. */
  readonly problems: (() => (Advice | undefined)[])[]
  /** Run in order once both listeners are bound. */
  readonly onListening: ((address: DaemonAddress) => void | Promise<void>)[]
  /** Run last to first, after the listeners have closed and before the journal does. */
  readonly onClose: (() => void | Promise<void>)[]
}
