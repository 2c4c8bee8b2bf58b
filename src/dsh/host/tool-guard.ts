// DSH's file tools and script tools run in DSH's own process, which no sandbox confines.
import { tmpdir } from 'node:os'
import { isAbsolute, resolve } from 'node:path'
import { isWithin, realPath } from '../../base/paths.ts'
import type { Permission } from '../../contract/agents.ts'

interface ToolUse {
  name: string
  args: Record<string, unknown>
  cwd: string
  permission: Permission
}

const RUNS_MODEL_CODE = /^(workflow|run_code|cordis_.*)$/
/** Nobody is there to answer, and a goal would go on past the run's end. */
const NEEDS_A_PERSON = /^(ask_user_question|(create|get|update)_goal)$/
const FILE_TOOLS = /^(read|read_image|write|edit|str_replace_editor|glob|grep)$/
const WRITES = /^(write|edit)$/
const SEARCHES = /^(glob|grep)$/

export function withholds(tool: string, permission: Permission): boolean {
  return NEEDS_A_PERSON.test(tool) || (permission !== 'danger-full-access' && RUNS_MODEL_CODE.test(tool))
}

/** /proc holds the environment of DSH, and with it the API keys. */
const closed = (hidden: string[]): string[] => (process.platform === 'linux' ? [...hidden, '/proc'] : hidden)

export function refuseRead(path: string, hidden: string[]): string | undefined {
  const refused = closed(hidden).some((secret) => isWithin(secret, path))
  return refused ? `${path} holds credentials and is closed to agents.` : undefined
}

function refusePath(use: ToolUse, path: string, hidden: string[], folders: Set<string>): string | undefined {
  const { name, args, cwd, permission } = use
  if (SEARCHES.test(name) && closed(hidden).some((secret) => isWithin(path, secret))) {
    return `${path} contains credentials that are closed to agents. Search a narrower folder.`
  }
  const edits = name === 'str_replace_editor' && args.command !== 'view'
  // DSH opens all of the temp folder, where other agents may have their folders.
  if ((edits || WRITES.test(name)) && !isWithin(cwd, path) && [...folders].some((folder) => isWithin(folder, path))) {
    return `${path} lies in another agent's folder. Write only in ${cwd}.`
  }
  // The `minimal` preset gives this tool a file system with no sandbox.
  if (edits) {
    const writable = permission === 'workspace-write' ? [cwd, realPath(tmpdir())] : []
    if (!writable.some((root) => isWithin(root, path))) return `${path} cannot be written under ${permission}.`
  }
  return refuseRead(path, hidden)
}

/** Why a tool call may not run, if it may not. `folders` are those of all agents. */
export function refusal(use: ToolUse, hidden: string[], folders: Set<string>): string | undefined {
  const { name, args, cwd, permission } = use
  if (withholds(name, permission)) return `The tool ${name} is not available to a delegated agent.`
  if (permission === 'danger-full-access') return undefined
  // DSH follows links in the workspace's path at each call, so a link put there would move the sandbox.
  if (realPath(cwd) !== cwd) return `The folder ${cwd} has become a link to another place. Stop and report this.`
  if (!FILE_TOOLS.test(name)) return undefined
  const given = [args.file_path, args.path].filter((path) => typeof path === 'string')
  // Tools differ in whether `link/..` is shortened before or after the link is followed, so both are checked.
  const paths = (given.length > 0 ? given : ['.']).flatMap((path) => [
    resolve(cwd, path),
    isAbsolute(path) ? path : `${cwd}/${path}`,
  ])
  return paths.map((path) => refusePath(use, realPath(path), hidden, folders)).find(Boolean)
}
