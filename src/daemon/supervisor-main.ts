// The background process of `dsh-fusion start`. It imports no library, to stay small.
import { FusionError } from '../base/errors.ts'
import { stateFolder } from '../config/state-folder.ts'
import { supervise } from './supervise.ts'
import { tellParent } from './supervisor-link.ts'

const supervisor = await supervise(stateFolder(), false).catch(async (error) => {
  if (!(error instanceof FusionError)) throw error
  await tellParent({ failure: error })
  process.exit(1)
})
await supervisor.start()
const { failure } = supervisor
await tellParent({ failure })
// The user is there to read why a first start failed, so nothing stays behind to try again.
if (failure) await supervisor.stop()
