// The stand-in's `apply_patch`. Like DSH 0.2's, it goes file by file, and answers with no error when it stops part way.
// An update replaces the whole file with the patch's `+` lines.
import { rmSync } from 'node:fs'
import { importDsh, type Untyped } from './inside.ts'

const { FsError } = await importDsh('fs')

interface Operation {
  kind: string
  path: string
  movedTo: string | undefined
  text: string
}

function parse(patch: string): Operation[] {
  return patch
    .split(/^(?=\*\*\* \w+ File: )/m)
    .slice(1)
    .map((part) => {
      const [, kind = '', path = ''] = /^\*\*\* (\w+) File: (.*)/.exec(part) ?? []
      const text = [...part.matchAll(/^\+(.*\n)/gm)].map(([, line]) => line).join('')
      return { kind, path, text, movedTo: /^\*\*\* Move to: (.*)/m.exec(part)?.[1] }
    })
}

/** The methods that 0.2's file service has for a patch. The last two arguments of each are a signal and a policy. */
export function addPatchMethods(provider: Untyped): void {
  const requireFile = async (target: Untyped): Promise<void> => {
    if (!(await provider.stat(target))) throw new FsError(`"${target.displayPath}": not found`, 'FS_NOT_FOUND')
  }
  Object.assign(Object.getPrototypeOf(provider), {
    async patchText(target: Untyped, text: string, _expected: unknown, ...rest: unknown[]) {
      await requireFile(target)
      await provider.writeText(target, text, undefined, ...rest)
    },
    async deleteFile(target: Untyped, _expected: unknown, ...rest: unknown[]) {
      // DSH 0.1 cannot delete, so a write asks whether the file may be changed.
      await provider.patchText(target, '', undefined, ...rest)
      rmSync(provider.processPath(target))
    },
    async moveFile(source: Untyped, destination: Untyped, text: string, ...rest: unknown[]) {
      await requireFile(source)
      await provider.writeText(destination, text, undefined, ...rest)
      await provider.deleteFile(source, undefined, ...rest)
    },
  })
}

async function perform(ctx: Untyped, { kind, path, movedTo, text }: Operation, { agent, signal }: Untyped) {
  const { session } = agent
  const fs = ctx.get('fs')
  const resolve = (file: string): Untyped => fs.resolve(file, { cwd: session.header.cwd })
  const [target, rest] = [await resolve(path), [signal, ctx.get('sandboxPolicy').resolve({ session })]]
  if (movedTo) await fs.moveFile(target, await resolve(movedTo), text, ...rest)
  else if (kind === 'Delete') await fs.deleteFile(target, undefined, ...rest)
  else if (kind === 'Update') await fs.patchText(target, text, undefined, ...rest)
  else await fs.writeText(target, text, undefined, ...rest)
}

const letterOf = ({ kind }: Operation): string => (kind === 'Update' ? 'M' : kind.charAt(0))

export function patchTool(ctx: Untyped): object {
  return {
    name: 'apply_patch',
    description: 'Apply a patch.',
    parameters: { type: 'object', properties: { input: { type: 'string' } } },
    output: { schema: { type: 'string' }, render: (_: unknown, text: string) => [{ type: 'text', text }] },
    async execute({ input }: Untyped, call: Untyped) {
      const operations = parse(input)
      const done: string[] = []
      for (const operation of operations) {
        try {
          await perform(ctx, operation, call)
        } catch (error) {
          if (!(error instanceof FsError) || done.length === 0) throw error
          const stopped = `Patch stopped after ${done.length} of ${operations.length} operations.`
          return [stopped, 'Completed:', ...done, 'Failed:', `- ${operation.path}: ${(error as Error).message}`].join(
            '\n',
          )
        }
        done.push(`${letterOf(operation)} ${operation.movedTo ?? operation.path}`)
      }
      return ['Success. Updated the following files:', ...done].join('\n')
    },
  }
}
