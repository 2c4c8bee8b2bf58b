import type { Check } from '../ui/check.ts'
import type { Guide } from '../ui/guide.ts'

/** Something outside the state folder that is made to work with dsh-fusion. `home` is the state folder. */
export interface Integration {
  /** As the command line and `doctor` call it. */
  name: string
  /** As a sentence calls it. */
  title: string
  /** Repeatable. `wanted` is what the command line says. Where that says nothing, the integration may ask. */
  install(guide: Guide, home: string, wanted?: boolean): Promise<void>
  /** Changes nothing, so it does not start a daemon that is not `running`. */
  check(home: string, running: boolean): Promise<Check | Check[]>
  /** Takes back what `install` did. The user's own edits stay, and so does what serves another state folder. */
  uninstall(guide: Guide, home: string): Promise<void>
}
