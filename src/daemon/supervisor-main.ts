// The background process of `dsh-fusion start`. It imports no library, to stay small.
import { FusionError } from '../base/errors.ts'
import { stateFolder } from '../config/state-folder.ts'
import { supervise } from './supervise.ts'
import type { Outcome } from './supervisor-link.ts'

const tell = (outcome: Outcome): Promise<unknown> => new Promise((resolve) => process.send?.(outcome, resolve))

const supervisor = await supervise(stateFolder(), false).catch(async (error) => {
  if (!(error instanceof FusionError)) throw error
  await tell({ failure: error.failure })
  process.exit(1)
})
await supervisor.start()
const outcome: Outcome = { failure: supervisor.failure }
await tell(outcome)
// The user is there to read why a first start failed, so nothing stays behind to try again.
if (outcome.failure) await supervisor.stop()
