import { readLoads } from '../../../config/plugin-loads.ts'
import { type Check, ok, skip, warn } from '../../ui/check.ts'
import { span } from '../../ui/format.ts'

/** What the plugin has reported. For Desktop, which no command can run, it is the only proof. */
export function checkLoads(home: string): Check[] {
  const loads = readLoads(home)
  if (loads.length === 0) return [skip('loaded', 'No DSH has loaded the plugin yet. It does so when it next starts')]
  return loads.map(({ dshVersion, profile, accepted, at }) => {
    const [id, when] = [`loaded:${profile}`, `${span(Date.now() - at)} ago`]
    if (accepted) return ok(id, `DSH ${dshVersion} loaded the plugin ${when}`)
    const fix = 'Update dsh-fusion, run `dsh-fusion setup`, and restart DSH.'
    // Only a warning, as that DSH may be long gone.
    return warn(id, `DSH ${dshVersion} refused the plugin's adapter ${when}.`, fix)
  })
}
