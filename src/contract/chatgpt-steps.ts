// What the user does in ChatGPT. `setup`, the dashboard and docs/connect.md all show this text.
// The dashboard's page bundles this file, so it imports only types.
import type { AccessStatus } from './access.ts'

/** How the connector gets in: by a login, through OpenAI's tunnel, or with a token that the user's own tunnel adds. */
type Entry = 'oauth' | 'tunnel' | 'token'

export function entryOf({ tunnel, oauth }: Pick<AccessStatus, 'tunnel' | 'oauth'>): Entry {
  if (tunnel?.kind === 'openai') return 'tunnel'
  return oauth ? 'oauth' : 'token'
}

export const CONNECTION: Record<Entry, string> = {
  oauth: 'Give the connector URL, and choose OAuth. Leave the client ID and secret empty.',
  tunnel: 'Choose "Tunnel" as the connection, pick your tunnel or paste its ID, and choose no authentication.',
  token: 'Choose no authentication: OAuth is off, so your tunnel has to add `staticToken` from config.json.',
}

export function connectorSteps(entry: Entry): string[] {
  const consent =
    'On the consent page, check that it returns to chatgpt.com, and enter `ownerPassword` from config.json.'
  return [
    'In a browser, open https://chatgpt.com/plugins, press the plus button and choose "Add custom MCP server".',
    `Name it dsh-fusion. ${CONNECTION[entry]}`,
    'Confirm "I understand and want to continue", and choose "Create as a plugin".',
    `Install the plugin.${entry === 'oauth' ? ` ${consent}` : ''}`,
  ]
}

export const PICK_CONNECTOR = 'Type `@` and pick dsh-fusion from the list. Typing its name is not enough.'

export const CHAT_STEPS: string[] = [
  'Open a new chat, and choose its model.',
  PICK_CONNECTOR,
  'Paste the starting message and send it.',
  'When ChatGPT asks, approve the call, and have it remember your choice.',
]

export const APPROVALS =
  'A remembered approval holds for one chat, and ends when its page is reloaded; work then waits until you approve again. ' +
  'The lasting setting is "Allow all actions", under Settings, Plugins, dsh-fusion, Permissions. ' +
  "It is your choice, and OpenAI marks it as a higher risk: a chat can then send DSH actions without asking you, and only DSH's own sandbox and approvals check them."

export const REFRESH_TOOLS =
  'ChatGPT keeps the tool list that it first saw. After an upgrade of dsh-fusion, open https://chatgpt.com/plugins, choose dsh-fusion and "Refresh", and start a new chat.'

export function numbered(steps: string[]): string {
  return steps.map((step, index) => `${index + 1}. ${step}`).join('\n')
}
