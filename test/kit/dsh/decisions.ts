// Decisions for a scripted Brain, in the words of DSH's standard catalog.
import type { Submission } from '../../../src/scripted-brain/decoder.ts'

export function final(text: string): Submission {
  return { kind: 'final', text }
}

export function act(name: string, values: object): Submission {
  return { kind: 'action_proposal', actions: [{ name, arguments: values }] }
}

/** DSH has pwsh in place of bash on Windows. */
export function shell(command: string): Submission {
  return act(process.platform === 'win32' ? 'pwsh' : 'bash', { command, description: 'Run a command' })
}

export function read(...paths: string[]): Submission {
  return { kind: 'readonly_batch', actions: paths.map((path) => ({ name: 'read', arguments: { file_path: path } })) }
}
