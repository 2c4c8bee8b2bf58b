import { FusionError } from './errors.ts'

const FAULTS: Record<string, [cause: string, fix: string]> = {
  ENOSPC: ['its disk is full', 'Free space on that disk'],
  EDQUOT: ['your disk quota is used up', 'Free space on that disk'],
  EROFS: ['its disk is read-only', 'Make that disk writable'],
  EACCES: ['permission is denied', 'Check its owner and permissions'],
}

/** The disk has refused us. What is stored on it is as it was. */
export class DiskFault extends FusionError {}

/** Words a refusal by the disk for the user. Any other error comes back as it is. */
export function explainDisk(error: unknown, path?: string): unknown {
  const { code = '', path: named, syscall } = (error ?? {}) as NodeJS.ErrnoException
  const [cause, fix] = FAULTS[code] ?? []
  // A port or a program can be denied too.
  if (!cause || /^(spawn|listen|connect)/.test(syscall ?? '')) return error
  const problem = `${path ?? named ?? 'A file'} cannot be ${code === 'EACCES' ? 'used' : 'written'}: ${cause}.`
  return new DiskFault('internal', problem, `${fix}, and try again.`, { cause: error })
}
