// What the user does in ChatGPT. `setup`, the dashboard and the guides in docs/ all show this text.
// The dashboard's page bundles this file.
import type { AccessStatus } from './access.ts'
import { CHATGPT_STEPS } from './words/chatgpt-steps.ts'
import type { Language } from './words/language.ts'

/** How the connector gets in: by a login, through OpenAI's tunnel, or with a token that the user's own tunnel adds. */
type Entry = 'oauth' | 'tunnel' | 'token'

export function entryOf({ tunnel, oauth }: Pick<AccessStatus, 'tunnel' | 'oauth'>): Entry {
  if (tunnel?.kind === 'openai') return 'tunnel'
  return oauth ? 'oauth' : 'token'
}

export function connectorSteps(entry: Entry, language: Language = 'en'): string[] {
  const words = CHATGPT_STEPS[language]
  const install = entry === 'oauth' ? words.installAndConsent : words.install
  return [words.addServer, words.nameIt(words.connection[entry]), words.create, install]
}

export function chatSteps(language: Language = 'en'): string[] {
  const words = CHATGPT_STEPS[language]
  return [words.openChat, words.pickConnector, words.sendMessage, words.approve]
}

export function numbered(steps: string[]): string {
  return steps.map((step, index) => `${index + 1}. ${step}`).join('\n')
}
