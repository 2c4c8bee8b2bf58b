import { explainDisk } from '../base/disk-fault.ts'
import { FusionError, messageOf } from '../base/errors.ts'
import { MIGRATIONS } from './migrations.ts'

const SQLITE = { busy: 5, readOnly: 8, ioError: 10, corrupt: 11, full: 13, cannotOpen: 14, notADatabase: 26 }

/** The disk had no room for a write. */
export class JournalFull extends FusionError {}

/** The only fault for which the user is advised to give the journal up. */
export class JournalDamaged extends FusionError {
  constructor(path: string, how: string, options?: ErrorOptions) {
    const fix = `Stop the daemon and restore a backup, or move ${path}* away to start empty; that forgets requests, logins and agents.`
    super('journal', `The journal ${path} is damaged (${how}).`, fix, options)
  }
}

export function newerFormat(path: string, version: number): FusionError {
  const versions = `format ${version}, and this dsh-fusion reads up to ${MIGRATIONS.length}`
  return new FusionError('journal', `The journal ${path} has ${versions}.`, 'Upgrade dsh-fusion to open it.')
}

export function requireWhole(path: string, passesCheck: boolean): void {
  if (!passesCheck) throw new JournalDamaged(path, "it fails SQLite's quick_check")
}

/** Words an error of SQLite or of the disk for the user. Any other comes back as it is. */
export function explainSqlite(path: string, error: unknown): unknown {
  const options = { cause: error }
  const unwritten = `The journal ${path} cannot be written (${messageOf(error)}), and has lost nothing.`
  const makeRoom = 'Free space on its disk, check that it is writable, and try again.'
  switch (((error as { errcode?: number }).errcode ?? 0) & 0xff) {
    case SQLITE.busy: {
      const fix = 'See `dsh-fusion status`, or end it with `dsh-fusion stop`.'
      return new FusionError('conflict', `Another daemon already uses ${path}.`, fix, options)
    }
    case SQLITE.full:
    // A quota that is used up is reported as this.
    case SQLITE.ioError:
      return new JournalFull('journal', unwritten, makeRoom, options)
    case SQLITE.readOnly:
    case SQLITE.cannotOpen:
      return new FusionError('journal', unwritten, makeRoom, options)
    case SQLITE.corrupt:
    case SQLITE.notADatabase:
      return new JournalDamaged(path, messageOf(error), options)
    default:
      return explainDisk(error, path)
  }
}
