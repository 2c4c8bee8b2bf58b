import { closeSync, openSync, rmSync, statSync } from 'node:fs'
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite'
import { attempt } from '../base/attempt.ts'
import { explainSqlite, JournalDamaged, JournalFull, newerFormat, requireWhole } from './faults.ts'
import { MIGRATIONS } from './migrations.ts'
import { refuseIfCut } from './truncation.ts'

const IN_MEMORY = ':memory:'
/** SQLite's own length of the log, at which a commit copies it into the file. */
const LOG_PAGES = 1000

function open(path: string): DatabaseSync {
  try {
    if (path !== IN_MEMORY) {
      refuseIfCut(path)
      // SQLite gives its side files the mode of this one.
      closeSync(openSync(path, 'a', 0o600))
    }
    return new DatabaseSync(path)
  } catch (error) {
    throw explainSqlite(path, error)
  }
}

/**
 * The daemon's one SQLite file. A statement or transaction that returns is on disk.
 * The file is locked for as long as it is open, which keeps a second daemon out and is undone at once by a crash.
 */
export class Journal {
  readonly path: string
  readonly #db: DatabaseSync
  readonly #statements = new Map<string, StatementSync>()
  /** What to run once the open transaction commits. Unset outside a transaction. */
  #committed: (() => void)[] | undefined
  /** Which file was opened, and how long it was when last seen. */
  readonly #file: { ino: bigint; size: bigint } | undefined
  /** How many commits are putting off the next checkpoint. */
  #putOff = 0
  #isCut = false
  #damage: JournalDamaged | undefined

  constructor(path: string) {
    this.path = path
    this.#db = open(path)
    this.#file = path === IN_MEMORY ? undefined : statSync(path, { bigint: true })
    try {
      this.#migrate()
    } catch (error) {
      this.#db.close()
      // The next start would take an empty file for a journal that has lost its contents.
      if (error instanceof JournalFull && statSync(path).size === 0) rmSync(path)
      throw error
    }
  }

  /** The size of the file once its log has been copied into it. */
  get bytes(): number {
    return this.value<number>('SELECT page_count * page_size FROM pragma_page_count, pragma_page_size') ?? 0
  }

  /** `bytes`, less the free pages. */
  get usedBytes(): number {
    const pragma = (name: string): number => this.value<number>(`PRAGMA ${name}`) ?? 0
    return (pragma('page_count') - pragma('freelist_count')) * pragma('page_size')
  }

  /** Whether the file has been deleted, moved or replaced since it was opened. */
  get isGone(): boolean {
    return this.#file?.ino !== this.#stat()?.ino
  }

  /** The damage that has come to light since it was opened. */
  get damage(): JournalDamaged | undefined {
    this.#noticeCut()
    return this.#damage
  }

  /** Reads every page from the disk, and throws if one is damaged. */
  verify(): void {
    if (this.damage) throw this.damage
    this.exec('PRAGMA shrink_memory')
    this.#use('PRAGMA quick_check(1)', (statement) => requireWhole(this.path, statement.get()?.quick_check === 'ok'))
  }

  get inTransaction(): boolean {
    return this.#committed !== undefined
  }

  get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.#use(sql, (statement) => statement.get(...values) as Row | undefined)
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#use(sql, (statement) => statement.all(...values) as Row[])
  }

  /** The first column of the first row. */
  value<Value>(sql: string, ...values: SQLInputValue[]): Value | undefined {
    return Object.values(this.get<Record<string, Value>>(sql, ...values) ?? {})[0]
  }

  /** Returns how many rows changed. */
  run(sql: string, ...values: SQLInputValue[]): number {
    return Number(this.#write(sql, values).changes)
  }

  /** Returns the new row's id. */
  insert(sql: string, ...values: SQLInputValue[]): number {
    return Number(this.#write(sql, values).lastInsertRowid)
  }

  /** Runs statements that take no values, such as pragmas. */
  exec(sql: string): void {
    try {
      this.#db.exec(sql)
    } catch (error) {
      throw this.#explain(error)
    }
  }

  /** Sets the pragmas for as long as `work` runs, which is synchronous. */
  withPragmas<T>(pragmas: Record<string, string | number>, work: () => T): T {
    const before = Object.keys(pragmas).map((name) => [name, this.value(`PRAGMA ${name}`)])
    const set = (all: unknown[][]): void => this.exec(all.map(([name, value]) => `PRAGMA ${name} = ${value}`).join(';'))
    set(Object.entries(pragmas))
    try {
      return work()
    } finally {
      set(before)
    }
  }

  /**
   * For a commit of megabytes. SQLite would go on to copy its log into the file, which takes about as long again. Here
   * that waits for `pause`, in which other calls are served.
   */
  async withLaterCheckpoint(commit: () => void, pause: () => Promise<void>): Promise<void> {
    this.#putOff++
    this.exec('PRAGMA wal_autocheckpoint = 0')
    try {
      commit()
      await pause()
    } finally {
      if (--this.#putOff === 0 && this.#db.isOpen) this.exec(`PRAGMA wal_autocheckpoint = ${LOG_PAGES}`)
    }
    // The commit stands whether or not this works, and the next one tries again.
    if (!this.damage) attempt(() => this.exec('PRAGMA wal_checkpoint'))
  }

  /** All or nothing. `work` is synchronous. A call inside another joins it. */
  transaction<T>(work: () => T): T {
    if (this.#committed) return work()
    const committed: (() => void)[] = []
    this.run('BEGIN IMMEDIATE')
    this.#committed = committed
    let result: T
    try {
      result = work()
      this.run('COMMIT')
    } catch (error) {
      if (this.#db.isTransaction) this.run('ROLLBACK')
      throw error
    } finally {
      this.#committed = undefined
    }
    for (const tell of committed) tell()
    return result
  }

  /** Tells others of a change only when it is on disk, and never if it is rolled back. */
  afterCommit(tell: () => void): void {
    if (this.#committed) this.#committed.push(tell)
    else tell()
  }

  close(): void {
    if (!this.#db.isOpen) return
    // Closing copies the log into the file, which would pad a cut one with zeros and hide the cut from the next start.
    this.#noticeCut()
    if (!this.#isCut) this.#db.close()
  }

  #migrate(): void {
    this.exec('PRAGMA locking_mode = EXCLUSIVE')
    const version = this.value<number>('PRAGMA user_version') ?? 0
    if (version > MIGRATIONS.length) throw newerFormat(this.path, version)
    // A step touches a row in each of many tables, and a commit writes whole pages, so small pages write least.
    this.exec(`PRAGMA page_size = 1024; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
      PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 2097152`)
    this.transaction(() => {
      MIGRATIONS.slice(version).forEach((sql, index) => {
        this.exec(`${sql}; PRAGMA user_version = ${version + index + 1}`)
      })
    })
  }

  #stat(): { ino: bigint; size: bigint } | undefined {
    return this.#file && statSync(this.path, { bigint: true, throwIfNoEntry: false })
  }

  /**
   * Notes damage if another program has truncated the file. SQLite would not notice, and would go on from its cache.
   */
  #noticeCut(): void {
    const [file, now] = [this.#file, this.#stat()]
    if (!file || file.ino !== now?.ino || this.#isCut) return
    this.#isCut = now.size < file.size && now.size < (attempt(() => this.bytes) ?? Number.POSITIVE_INFINITY)
    if (this.#isCut) this.#damage = new JournalDamaged(this.path, 'it has been cut short')
    file.size = now.size
  }

  #write(sql: string, values: SQLInputValue[]): ReturnType<StatementSync['run']> {
    if (!this.#committed) {
      this.#noticeCut()
      if (this.#isCut) throw this.#damage
    }
    return this.#use(sql, (statement) => statement.run(...values))
  }

  #use<T>(sql: string, use: (statement: StatementSync) => T): T {
    try {
      let statement = this.#statements.get(sql)
      if (!statement) {
        statement = this.#db.prepare(sql)
        this.#statements.set(sql, statement)
      }
      return use(statement)
    } catch (error) {
      throw this.#explain(error)
    }
  }

  #explain(error: unknown): unknown {
    const explained = explainSqlite(this.path, error)
    if (explained instanceof JournalDamaged) this.#damage ??= explained
    return explained
  }
}
