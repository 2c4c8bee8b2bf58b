// Installs the versions that the tests run into the state folder, from whichever registry the user's npm names.
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { minVersion } from 'semver'
import { PACKAGE_ROOT } from '../../base/package-info.ts'
import { prepareHome } from '../../config/first-start.ts'
import { CODEX_PACKAGE, privateCodexFolder } from '../../daemon/find-codex.ts'
import { privateDshFolder, TESTED_DSH } from '../../daemon/find-dsh.ts'
import type { Guide } from '../ui/guide.ts'
import { runOrFail } from './execute.ts'

const INSTALL_SECONDS = 1800
const FIX = "Check the network and npm's registry setting, then run this again."

/** Only the number comes from devDependencies, which a user's install lacks. The package itself is fetched. */
export function testedVersion(name: string): string {
  const { devDependencies } = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8'))
  return String(minVersion(devDependencies[name]))
}

/** Holds the pnpm that installed the private DSH, which `dsh plugin` needs too. */
export function privatePnpmFolder(home: string): string {
  return join(privateDshFolder(home), 'pnpm')
}

export function removeFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 })
}

async function npmInstall(folder: string, name: string): Promise<void> {
  mkdirSync(folder, { recursive: true })
  const manifest = { private: true, dependencies: { [name]: testedVersion(name) } }
  writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest, null, 2))
  // Codex's binary is an optional dependency, and npx hands its own settings down.
  const flags = ['--global=false', '--include=optional', '--ignore-scripts', '--no-audit', '--no-fund']
  await runOrFail('npm', ['install', '--prefix', folder, ...flags], `npm could not install ${name}. ${FIX}`, {
    cwd: folder,
    timeoutSeconds: INSTALL_SECONDS,
  })
}

async function installInto(home: string, folder: string, install: () => Promise<void>): Promise<void> {
  prepareHome(home)
  removeFolder(folder)
  try {
    await install()
  } catch (error) {
    removeFolder(folder)
    throw error
  }
}

export async function installPrivateCodex(guide: Guide, home: string): Promise<void> {
  const folder = privateCodexFolder(home)
  const what = `Codex ${testedVersion(CODEX_PACKAGE)} in ${folder}`
  const install = (): Promise<void> => installInto(home, folder, () => npmInstall(folder, CODEX_PACKAGE))
  await guide.step(`Installing ${what}`, install, () => `Installed ${what}`)
}

/** With pnpm and the tests' lockfile: npm takes many minutes over DSH's peers, and picks some that do not boot. */
export async function installPrivateDsh(guide: Guide, home: string): Promise<void> {
  const folder = privateDshFolder(home)
  const install = async (): Promise<void> => {
    await npmInstall(privatePnpmFolder(home), 'pnpm')
    for (const name of ['package.json', 'pnpm-lock.yaml']) {
      copyFileSync(join(PACKAGE_ROOT, 'dist', 'private-dsh', name), join(folder, name))
    }
    // So that `uninstall` leaves nothing of it in the user's home.
    writeFileSync(
      join(folder, '.npmrc'),
      'store-dir=.store\ncache-dir=.cache\nstate-dir=.cache\nupdate-notifier=false\n',
    )
    const pnpm = join(privatePnpmFolder(home), 'node_modules', 'pnpm', 'bin', 'pnpm.cjs')
    const args = [pnpm, 'install', '--frozen-lockfile', '--ignore-scripts', '--ignore-workspace']
    await runOrFail(process.execPath, args, `pnpm could not install DSH. ${FIX}`, {
      cwd: folder,
      timeoutSeconds: INSTALL_SECONDS,
    })
  }
  const what = `DSH ${TESTED_DSH} in ${folder}`
  await guide.step(
    `Installing ${what}`,
    () => installInto(home, folder, install),
    () => `Installed ${what}`,
  )
}
