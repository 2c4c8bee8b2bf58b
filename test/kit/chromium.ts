import which from 'which'

/** No name but loopback resolves, so neither a page nor Chromium itself can reach another host. */
export const OFFLINE_FLAGS: string[] = [
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
  '--no-proxy-server',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--disable-gpu',
]

/**
 * The address bar's popups are web pages, which take half of the CPU time of a start.
 * Chromium reads only the last `--disable-features`, so the second group repeats what Playwright's own turns off.
 */
export const LIGHT_FLAG: string = `--disable-features=${[
  ...['WebUIOmniboxPopup', 'WebUIOmniboxAimPopup'],
  ...['AvoidUnnecessaryBeforeUnloadCheckSync', 'AvoidCorsURLLoaderRestartOnRedirect', 'DestroyProfileOnBrowserClose'],
  ...['HttpsUpgrades', 'HttpsFirstBalancedModeAutoEnable', 'PaintHolding', 'LensOverlay', 'MediaRouter', 'AimEnabled'],
  ...['OptimizationHints', 'NetworkTimeServiceQuerying', 'PreconnectToSearch', 'TcpPortRandomizationWin'],
]}`

export function findChromium(): string {
  const path = (process.env.CHROMIUM ? [process.env.CHROMIUM] : ['chromium', 'chromium-browser'])
    .map((name) => which.sync(name, { nothrow: true }))
    .find(Boolean)
  if (!path)
    throw new Error(
      'The browser tests need `chromium` on PATH, or its path in CHROMIUM. On Debian: apt-get install chromium',
    )
  return path
}
