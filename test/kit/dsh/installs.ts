// Homes as the three ways to install DSH 0.2 leave them, laid out from its source. The program is a stand-in: it
// tells its version, makes a profile on first use, refuses `desktop`, and notes each call.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

const LATER_VERSION = '0.2.2'
export const EMPTY_PATCH = '# Rows of your own go here.\n[]\n'

interface Person {
  /** Their home folder. */
  folder: string
  /** A folder on their PATH. */
  bin: string
}

function write(file: string, text: string): string {
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, text, { mode: 0o755 })
  return file
}

function profileFiles(name: string): Record<string, string> {
  const bundles = ['@deepseek-ai/dsh-base', `@deepseek-ai/dsh-${name === 'headless' ? name : 'web-app'}`]
  const manifest = { name: `dsh-profile-${name}`, private: true, dependencies: {}, dsh: { profile: { bundles } } }
  return { 'package.json': `${JSON.stringify(manifest, null, 2)}\n`, 'cordis.patch.yml': EMPTY_PATCH }
}

/** No links are left in profiles/node_modules, and no settings.yaml. */
function useProfile({ folder }: Person, name: string): void {
  for (const [file, text] of Object.entries(profileFiles(name))) write(join(folder, '.dsh/profiles', name, file), text)
}

/** Where the stand-in notes its arguments, a call a line. */
export function callsFile({ folder }: Person): string {
  return join(folder, 'dsh.calls')
}

/** A shell script, so it fails under our Node, as a DSH does that needs a newer one. */
function program(person: Person, version: string): string {
  const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`
  const make = (name: string): string =>
    Object.entries(profileFiles(name))
      .map(([file, text]) => `[ -e "$p/${file}" ] || printf %s ${quoted(text)} > "$p/${file}"`)
      .join('; ')
  return `#!/bin/sh
echo "$*" >> ${quoted(callsFile(person))}
[ "$1" = --version ] && echo ${version} && exit
p="\${DSH_HOME:-$HOME/.dsh}/profiles/$2"
case "$2" in
  web) mkdir -p "$p"; ${make('web')} ;;
  headless) mkdir -p "$p"; ${make('headless')} ;;
  *) echo "error: only the app runs the profile $2" >&2; exit 1 ;;
esac
[ "$3" = --dump-config ] || { echo 'error: the stand-in boots nothing' >&2; exit 1; }
`
}

function unpack(person: Person, modules: string, commands: string, version: string): void {
  const root = join(modules, '@deepseek-ai/dsh')
  write(join(root, 'package.json'), JSON.stringify({ name: '@deepseek-ai/dsh', version, bin: { dsh: 'lib/bin.js' } }))
  mkdirSync(commands, { recursive: true })
  symlinkSync(write(join(root, 'lib/bin.js'), program(person, version)), join(commands, 'dsh'))
}

/** After `npx @deepseek-ai/dsh web`. */
export function runThroughNpx(person: Person, version: string = LATER_VERSION): void {
  const modules = join(person.folder, '.npm/_npx', Buffer.from(version).toString('hex'), 'node_modules')
  unpack(person, modules, join(modules, '.bin'), version)
  useProfile(person, 'web')
}

/** After `npm install -g @deepseek-ai/dsh` and `dsh web`. */
export function installGlobally(person: Person): void {
  unpack(person, join(person.folder, 'lib/node_modules'), person.bin, LATER_VERSION)
  useProfile(person, 'web')
}

/** After the app's first launch, and with `command` after "Manage dsh Command". */
export function installDesktop(person: Person, { command = false } = {}): void {
  useProfile(person, 'desktop')
  const contents = join(person.folder, 'Applications/DeepSeek Harness.app/Contents')
  const electron = write(join(contents, 'MacOS/DeepSeek Harness'), program(person, LATER_VERSION))
  const archive = write(join(contents, 'Resources/app.asar'), 'Only Electron reads this.')
  const entry = join(archive, 'dsh/node_modules/@deepseek-ai/dsh-desktop-host/lib/cli.js')
  const script = write(
    join(contents, 'Resources/runtime/cli/bin/dsh'),
    `#!/bin/sh\nENTRY='${entry}' exec '${electron}' "$@"\n`,
  )
  if (command) symlinkSync(script, join(person.bin, 'dsh'))
}
