export type LogEvent =
  | { type: 'url'; url: string }
  | { type: 'connected'; connection: string }
  | { type: 'disconnected'; connection: string; message?: string }
  | { type: 'error'; message: string }
  /** The service turns this run away, and the program would retry for ever. */
  | { type: 'refused'; message: string }

/** All that differs between the tunnel programs. Two that are deeply equal make the same tunnel. */
export interface Program {
  name: string
  /** Whom it connects to. */
  service: string
  /** Any user of the machine can read a command line, so secrets go in `env`. */
  args: string[]
  env: NodeJS.ProcessEnv
  /** Written before each start. */
  file?: { path: string; text: string }
  /** Kept out of its errors. */
  secrets: string[]
  /** What a line of its log says, if anything that matters here. `port` is the public listener's. */
  read(line: string, port: number): LogEvent | undefined
}
