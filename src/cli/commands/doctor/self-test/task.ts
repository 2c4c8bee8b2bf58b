// The short task of the self-test: what the Brain decides, and what DSH must then show.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { HeldEntry, Submission } from '../../../../scripted-brain/decoder.ts'

export const PROMPT = 'Run the self-test of dsh-fusion.'
export const ANSWER = 'The self-test has reached its answer.'
const NOTE = 'note.txt'
const SHELL = process.platform === 'win32' ? 'pwsh' : 'bash'

export interface Step {
  name: 'read' | 'sequence' | 'failure'
  decision: Submission
  /** What is wrong, given the results since the decision and the note's text on disk. */
  faultIn(results: HeldEntry[], note: string): string | undefined
}

const edit = (from: string, to: string): { name: string; arguments: object } => ({
  name: 'edit',
  arguments: { file_path: NOTE, old_string: from, new_string: to },
})
const run = (command: string): { name: string; arguments: object } => ({
  name: SHELL,
  arguments: { command, description: 'Run a command of the self-test' },
})

export const STEPS: Step[] = [
  {
    name: 'read',
    decision: { kind: 'readonly_batch', actions: [{ name: 'read', arguments: { file_path: NOTE } }] },
    faultIn: ([read]) => (read?.text.includes('state-first') ? undefined : 'DSH did not return the text of a file.'),
  },
  {
    name: 'sequence',
    decision: { kind: 'action_proposal', actions: [edit('state-first', 'state-edited'), run(`cat ${NOTE}`)] },
    faultIn([, command], note) {
      if (!note.includes('state-edited')) return 'DSH did not make the edit.'
      if (!command) return 'The sequence ended after its edit, which had succeeded.'
      return command.text.includes('state-edited') ? undefined : 'DSH did not return the output of a command.'
    },
  },
  {
    name: 'failure',
    decision: { kind: 'action_proposal', actions: [run('exit 3'), edit('state-edited', 'state-wrong')] },
    faultIn([command], note) {
      if (note.includes('state-wrong')) return 'The sequence went on after a command had failed.'
      return /\b3\b/.test(command?.text ?? '') ? undefined : 'DSH did not return the exit code of a failed command.'
    },
  },
]

export function writeProject(folder: string): void {
  writeFileSync(join(folder, NOTE), 'state-first\n')
}

export function readNote(folder: string): string {
  return readFileSync(join(folder, NOTE), 'utf8')
}
