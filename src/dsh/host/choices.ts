// The providers, models, efforts and presets that DSH has.

import { FusionError } from '../../base/errors.ts'
import { onFirstUse } from '../../base/on-first-use.ts'
import { requireOneOf } from '../../contract/agents-choices.ts'
import type { AgentChoices } from '../../contract/agents-host.ts'
import type { Dsh } from './dsh.ts'

const ADAPTER = new URL('../index.js', import.meta.url)

const idsOf = (offered: { id: string }[]): string[] => offered.map(({ id }) => id)

/** Our model adapter is loaded when first missed. The user's own patch may load it into every profile already. */
export function providerLoader(dsh: Pick<Dsh, 'ctx' | 'llm'>): (provider: string) => Promise<void> {
  const loadAdapter = onFirstUse(async (): Promise<unknown> => dsh.ctx.plugin(await import(ADAPTER.href)))
  return async (provider) => {
    if (dsh.llm.listProviders().some(({ id }: { id: string }) => id === provider || id === 'fusion')) return
    await loadAdapter()
  }
}

export async function checkChoices({ llm, agentPresets }: Dsh, choices: AgentChoices): Promise<AgentChoices> {
  const { provider, effort } = choices
  requireOneOf(idsOf(llm.listProviders()), provider, `DSH has no provider "${provider}".`)
  const models = await llm.listModels(provider)
  const model = choices.model ?? models[0]?.id
  if (!model)
    throw new FusionError('bad_request', `The provider "${provider}" lists no models.`, 'Name one with `model`.')
  if (models.length > 0) requireOneOf(idsOf(models), model, `The provider "${provider}" has no model "${model}".`)
  const efforts = (await llm.resolveModelInfo(provider, model)).reasoning?.efforts ?? []
  if (effort) requireOneOf(idsOf(efforts), effort, `The model "${model}" has no effort "${effort}".`)
  return { ...choices, model, preset: (await agentPresets.resolve(choices.preset ?? agentPresets.defaultId)).id }
}

export async function hasKey({ ctx }: Dsh, provider: string): Promise<boolean> {
  return provider !== 'deepseek-official' || Boolean(await ctx.get('credentials')?.resolve('DEEPSEEK_API_KEY'))
}
