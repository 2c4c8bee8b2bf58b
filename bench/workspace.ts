// Checkpoints and isolated copies beside the git commands that do the nearest job, on one generated repository.
import { execFileSync } from 'node:child_process'
import { hash } from 'node:crypto'
import { appendFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { Folders } from '../src/agents/workspace/folders.ts'
import { beginInPlace, endInPlace } from '../src/agents/workspace/in-place.ts'
import { beginInCopy } from '../src/agents/workspace/isolated.ts'
import { fillIn } from '../src/agents/workspace/layered.ts'
import type { WorkRecord } from '../src/agents/workspace/records.ts'
import { systemClock } from '../src/base/clock.ts'
import { Journal } from '../src/journal/journal.ts'
import { commitAll, git, writeFiles } from '../test/kit/files.ts'
import { inScratchFolder } from '../test/kit/scratch.ts'
import { figure, median, type Row, timed, under } from './row.ts'

/** With these sizes, 700 MB and 300 MB. */
const PACKAGES = { files: 20_000, bytes: 35_000 }
const BUILT = { files: 2000, bytes: 150_000 }
/** Git reads a file again as long as it is no older than the index, to the second. */
const SETTLE_MS = 2100

const pathOf = (n: number): string => `src/${n % 40}/${n % 1000}/file-${n}.ts`
const contentOf = (n: number): string =>
  Array.from({ length: 30 }, (_, line) => `export const v${line} = '${hash('md5', `${n} ${line}`)}'\n`).join('')

function within(measure: string, ours: number[], baseline: number[], factor: number, unit = 'ms'): Row {
  const cost = median(ours) / median(baseline)
  return {
    measure,
    ours: figure(median(ours), unit),
    baseline: figure(median(baseline), unit),
    ratio: `costs ${cost.toFixed(1)}x`,
    goal: `at most ${factor}x`,
    met: cost <= factor,
  }
}

/** What `folder` adds to the disk space of `project`, with which it may share files. */
function megabytesBeside(project: string, folder: string): number {
  const lines = execFileSync('du', ['-sk', project, folder], { encoding: 'utf8' }).trim().split('\n')
  return Number.parseInt(lines.at(-1) ?? '', 10) / 1024
}

export function benchWorkspace({ files = 20_000, rounds = 5 } = {}): Promise<Row[]> {
  return inScratchFolder(async (scratch) => {
    const root = writeFiles(join(scratch, 'project'), {
      '.gitignore': 'node_modules/\nbuild/\n.env\n',
      '.env': 'KEY=1',
    })
    for (let n = 0; n < files; n++) writeFiles(root, { [pathOf(n)]: contentOf(n) })
    const [script, object] = [Buffer.alloc(PACKAGES.bytes, 'x'), Buffer.alloc(BUILT.bytes, 'x')]
    for (let n = 0; n < PACKAGES.files; n++) writeFiles(root, { [`node_modules/package-${n % 500}/${n}.js`]: script })
    for (let n = 0; n < BUILT.files; n++) writeFiles(root, { [`build/${n % 40}/${n}.o`]: object })
    // Or the disk would still be busy with them while we measure.
    execFileSync('sync')
    await delay(SETTLE_MS)
    // Packed, as a clone is.
    git(commitAll(root), 'repack', '-adq')
    const journal = new Journal(join(scratch, 'journal.sqlite'))
    const folders = new Folders({ home: join(scratch, 'state'), journal, clock: systemClock, log: console })
    const record = (id: string): WorkRecord => ({ id, mode: 'auto', cwd: root, root, held: [], unmerged: [] })
    const first = await timed(() => folders.checkpoints.take(root))
    const [status, before, after, worktree, copy] = [[], [], [], [], []] as [
      number[],
      number[],
      number[],
      number[],
      number[],
    ]
    // In turns, so that both meet the same machine.
    for (let round = 0; round < 3 * rounds; round++) {
      const id = `in-place-${round}`
      before.push(await timed(() => beginInPlace(folders, record(id), 1)))
      for (let n = 0; n < 10; n++) appendFileSync(join(root, pathOf((round * 10 + n) % files)), '// edited\n')
      status.push(await timed(async () => git(root, 'status', '--porcelain')))
      after.push(await timed(() => endInPlace(folders, folders.records.get(id) as WorkRecord)))
      folders.leave(id)
    }
    const indexesMb = (): number => megabytesBeside(root, join(folders.git.folder, 'folders'))
    const indexesBeforeMb = indexesMb()
    let firstCopyMb = 0
    for (let round = 0; round < rounds; round++) {
      const id = `copy-${round}`
      // The user goes on working between two agents.
      for (let n = 0; n < 10; n++) appendFileSync(join(root, pathOf((round * 997 + n) % files)), '// edited\n')
      rmSync(join(root, pathOf(files - 1 - round)))
      // Or each would wait for the disk to take the other's files.
      execFileSync('sync')
      worktree.push(await timed(async () => git(root, 'worktree', 'add', '--detach', join(scratch, id))))
      execFileSync('sync')
      copy.push(
        await timed(() =>
          beginInCopy(folders, { ...record(id), copy: join(folders.copies, id, 'project') }, 1, 'workspace-write'),
        ),
      )
      firstCopyMb ||= megabytesBeside(root, folders.copies) + indexesMb() - indexesBeforeMb
    }
    // All that the copies have added, with what they share and their indexes among the checkpoints.
    const copyMb = (megabytesBeside(root, folders.copies) + indexesMb() - indexesBeforeMb) / rounds
    const fill = await timed(() => fillIn(folders, folders.records.get('copy-0') as WorkRecord))
    journal.close()
    const worktreeMb = [join(scratch, 'copy-0'), join(root, '.git/worktrees/copy-0')]
      .map((folder) => megabytesBeside(join(root, 'build'), folder))
      .reduce((sum, size) => sum + size)
    const size = `${figure(files)} files`
    return [
      under(`First checkpoint, ${size}`, 'ms', first),
      within('Checkpoint with nothing changed, beside `git status`', before, status, 3),
      within('Checkpoint and comparison after 10 edits, beside `git status`', after, status, 3),
      within('Isolated copy with 1 GB of packages and build output, beside `git worktree add`', copy, worktree, 0.5),
      within(`Its disk space, as the mean of ${rounds} copies, beside the worktree`, [copyMb], [worktreeMb], 1, 'MB'),
      within('The first of those copies, which also makes their template', copy.slice(0, 1), worktree, 0.5),
      within('Its disk space, with the template', [firstCopyMb], [worktreeMb], 1, 'MB'),
      under('Filling in a copy whose work waits', 'ms', fill),
    ]
  })
}
