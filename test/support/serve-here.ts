import { daemonHere } from '../access/support.ts'
import { makeHome } from './daemon.ts'

/**
 * The built daemon in this process, on a clock that the test can move on. It starts in a tenth of the time of `serve`,
 * which is for tests that signal the daemon, read its log or set its environment.
 */
export async function serveHere(home = makeHome()) {
  const daemon = await daemonHere({}, home)
  return { ...daemon, controlUrl: `http://127.0.0.1:${daemon.address.controlPort}` }
}
