import { join } from 'node:path'
import which from 'which'
import { FusionError } from '../../../base/errors.ts'

/** Google Chrome comes last everywhere: since version 137 it ignores `--load-extension`. */
function candidates(): string[] {
  if (process.platform === 'darwin') {
    const names = ['Chromium', 'Microsoft Edge', 'Brave Browser', 'Google Chrome']
    return names.map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`)
  }
  if (process.platform === 'win32') {
    const roots = ['LOCALAPPDATA', 'PROGRAMFILES', 'PROGRAMFILES(X86)'].flatMap((name) => process.env[name] ?? [])
    return [
      ['Chromium', 'chrome.exe'],
      ['Microsoft\\Edge', 'msedge.exe'],
      ['BraveSoftware\\Brave-Browser', 'brave.exe'],
      ['Google\\Chrome', 'chrome.exe'],
    ].flatMap(([vendor = '', file = '']) => roots.map((root) => join(root, vendor, 'Application', file)))
  }
  return ['chromium', 'chromium-browser', 'microsoft-edge', 'brave-browser', 'google-chrome']
}

export function findBrowser(wanted: string | undefined): string {
  for (const name of wanted ? [wanted] : candidates()) {
    const path = which.sync(name, { nothrow: true })
    if (path) return path
  }
  const cause = wanted ? `${wanted} is not a program that can be run.` : 'No Chromium, Edge, Brave or Chrome was found.'
  throw new FusionError('not_found', cause, "Install Chromium, or give a browser's path with --executable.")
}
