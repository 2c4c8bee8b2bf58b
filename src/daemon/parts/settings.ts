import type { Daemon } from '../daemon.ts'

/** Keeps the running settings in step with their files. Wired first, so that every guard sees the newest secrets. */
export function wireSettings({ settings, log, publicApp, controlApp, problems, onClose }: Daemon): void {
  let { logLevel } = settings.config
  // A caller's own level, such as `silent`, stands until the config asks for another.
  if (logLevel !== 'info') log.level = logLevel
  settings.on('change', () => {
    if (logLevel !== settings.config.logLevel) log.level = logLevel = settings.config.logLevel
    log.info('applied new settings')
  })
  settings.on('problem', (problem) => log.warn(problem))
  problems.push(() => settings.problems)
  onClose.push(settings.watch())
  // The plugin reads the same files, so it may name a new route before the watcher has seen it.
  for (const app of [publicApp, controlApp]) app.addHook('onRequest', async () => settings.refresh())
}
