import { Access } from '../../auth/access.ts'
import { AuthStore } from '../../auth/store.ts'
import { Values } from '../../auth/values.ts'
import type { Config } from '../../config/config-files.ts'
import { PublicAddress } from '../../tunnel/public-address.ts'
import type { Daemon } from '../daemon.ts'

/** OpenAI's tunnel does not carry the consent page, so ChatGPT must not be offered a login through it. */
function inEffect(config: Config): Config {
  return config.tunnel.kind === 'openai' ? { ...config, oauth: { ...config.oauth, enabled: false } } : config
}

/** How ChatGPT gets in: the tunnel, OAuth and the static token. */
export function wireAccess(daemon: Daemon): Access {
  const { settings, journal, clock, log } = daemon
  const address = new PublicAddress(daemon)
  daemon.onListening.push(({ port }) => address.open(port))
  daemon.onClose.push(() => address.close())

  const stores = { store: new AuthStore(journal, clock), values: new Values(journal) }
  const access = new Access(
    { ...stores, log, config: () => inEffect(settings.config), issuer: () => address.issuer },
    address,
  )
  access.mount(daemon.publicApp, daemon.controlApp)
  daemon.problems.push(() => [address.problem, access.problem])
  daemon.secrets.push(() => {
    const { token, apiKey } = settings.config.tunnel
    return [...access.oauth.secrets(), token ?? [], apiKey ?? []].flat()
  })
  return access
}
