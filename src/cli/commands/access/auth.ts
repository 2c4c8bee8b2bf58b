import { FusionError } from '../../../base/errors.ts'
import { newSecret } from '../../../base/secrets.ts'
import { configFile, stateFolder } from '../../../config/state-folder.ts'
import type { GrantView } from '../../../contract/access.ts'
import { callDaemon } from '../../../contract/control-client.ts'
import { printable } from '../../../daemon/log-file.ts'
import { localTime, table } from '../../ui/format.ts'

function time(at: number | null): string {
  return at === null ? 'never' : localTime(at).slice(0, -3)
}

function grantsTable(grants: GrantView[]): string {
  const rows = [
    ['ID', 'CLIENT', 'RETURNS TO', 'GIVEN', 'LAST USED', ''],
    ...grants.map(({ id, clientName, returnsTo, createdAt, lastUsedAt, usable, issuer }) => [
      ...[id, clientName, returnsTo, time(createdAt), time(lastUsedAt)],
      usable ? '' : `not in force: given for OAuth at ${issuer}`,
    ]),
  ]
  return printable(table(rows))
}

export async function listGrants({ json }: { json?: boolean }): Promise<void> {
  const grants = await callDaemon('GET /v1/grants')
  if (json) console.log(JSON.stringify(grants, null, 2))
  else
    console.log(
      grants.length > 0 ? grantsTable(grants) : 'No client holds a grant. `dsh-fusion setup` connects ChatGPT.',
    )
}

export async function revokeGrants(id: string | undefined, { all = false }: { all?: boolean }): Promise<void> {
  if (all ? id !== undefined : !id?.trim()) {
    throw new FusionError('bad_request', 'Give either the id of one grant, from `dsh-fusion auth list`, or --all.')
  }
  const { revoked } = await (id
    ? callDaemon('POST /v1/grants/:id/revoke', { id })
    : callDaemon('POST /v1/grants/revoke'))
  const lines = revoked.map((grant) => `Revoked ${grant.id} (${grant.clientName}).`)
  console.log(printable(lines.join('\n')) || 'There was no grant to revoke.')
}

/** Prints no secret: a terminal's output ends up in scrollback, CI logs and agents' histories. */
export async function rotateSecrets(only: 'token' | 'password' | undefined): Promise<void> {
  const { editConfig } = await import('../../../config/edit-settings.ts')
  const home = stateFolder()
  await editConfig(home, (config) => {
    if (only !== 'password') config.staticToken = newSecret()
    if (only !== 'token') config.ownerPassword = newSecret()
  })
  // Any call makes a running daemon read the file now. A stopped one reads it as it starts.
  await callDaemon('GET /v1/grants').catch((error) => {
    if (error.code !== 'daemon_down') throw error
  })
  if (only !== 'password') console.log('Replaced staticToken. Give the new one to each client that uses it.')
  if (only !== 'token')
    console.log('Replaced ownerPassword, which ends every grant. Reconnect the connector in ChatGPT.')
  console.log(`See ${configFile(home)}.`)
}

export async function unlockLogin(code: string): Promise<void> {
  await callDaemon('POST /v1/logins/unlock', { input: { code } })
  console.log('For ten minutes, the consent page that shows this code is not throttled. Enter the password there.')
}
