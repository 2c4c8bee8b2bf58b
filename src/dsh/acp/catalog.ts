import { FusionError } from '../../base/errors.ts'
import { requireOneOf } from '../../contract/agents-choices.ts'
import type { AgentChoices } from '../../contract/agents-host.ts'
import { type Context, service } from '../services.ts'
import { loadIfMissing, providersIn } from './providers.ts'

/** DSH 0.2 has one provider for DeepSeek's API key and another for its sign-in. */
const BY_KEY = 'deepseek-official'
const BY_SIGN_IN = 'deepseek-account'
/** DSH 0.2 begins each ACP session on this model, which its catalog lacks. It may be named, but is never the default. */
const UNLISTED_MODEL = 'deepseek-v4-flash'
/** A provider may ask its server. The daemon waits longer than this, and then takes all of DSH for stuck. */
const PROVIDER_MS = 30_000
const WHERE_FROM = "Agents get those of DSH's profile `acp` and of its home's cordis.patch.yml."

const idsOf = (offered: { id: string }[]): string[] => offered.map(({ id }) => id)

async function answerOf<Value>(provider: string, asked: Promise<Value>): Promise<Value> {
  const { promise: late, reject } = Promise.withResolvers<never>()
  const problem = `The provider "${provider}" did not tell its models in ${PROVIDER_MS / 1000} s.`
  const timer = setTimeout(() => reject(new FusionError('timeout', problem, 'Try again.')), PROVIDER_MS)
  return Promise.race([asked, late]).finally(() => clearTimeout(timer))
}

/** The providers, models, efforts and presets that DSH has. */
export class Catalog {
  readonly #ctx: Context
  /** DSH 0.1 has presets. DSH 0.2 has none over ACP, and lists DeepSeek's models only for someone who may use them. */
  readonly #isEarlierDsh: boolean

  constructor(ctx: Context, isEarlierDsh: boolean) {
    this.#ctx = ctx
    this.#isEarlierDsh = isEarlierDsh
  }

  /** The model stays null only where DSH lists none for want of a key. The run then fails in DSH's own words. */
  async check(choices: AgentChoices, mayUseSignIn: boolean): Promise<AgentChoices> {
    const provider = mayUseSignIn ? await this.#keyOrSignIn(choices.provider) : choices.provider
    await loadIfMissing(this.#ctx, provider)
    const hint = this.#isEarlierDsh ? '' : ` ${WHERE_FROM}`
    requireOneOf(providersIn(this.#ctx), provider, `DSH has no provider "${provider}".${hint}`)
    const model = await this.#checkModel(provider, choices.model)
    if (model && choices.effort) {
      const { reasoning } = await answerOf(provider, service(this.#ctx, 'llm').resolveModelInfo(provider, model))
      const problem = `The model "${model}" has no effort "${choices.effort}".`
      requireOneOf(idsOf(reasoning?.efforts ?? []), choices.effort, problem)
    }
    return { ...choices, provider, model, preset: await this.#checkPreset(choices.preset) }
  }

  /** Some versions of 0.2 list models for anyone, so there only an empty list proves something. */
  async hasKey(provider: string): Promise<boolean | null> {
    if (!this.#isEarlierDsh) return (await this.#isLocked(provider)) ? false : null
    return provider !== BY_KEY || Boolean(await this.#ctx.get('credentials')?.resolve('DEEPSEEK_API_KEY'))
  }

  async #checkModel(provider: string, named: string | null): Promise<string | null> {
    if (await this.#isLocked(provider)) return named
    if (!this.#isEarlierDsh && provider === BY_KEY && named === UNLISTED_MODEL) return named
    const models = await this.#models(provider)
    const model = named ?? models[0]
    if (!model) {
      throw new FusionError('bad_request', `The provider "${provider}" lists no models.`, 'Name one with `model`.')
    }
    if (models.length > 0) requireOneOf(models, model, `The provider "${provider}" has no model "${model}".`)
    return model
  }

  async #checkPreset(named: string | null): Promise<string | null> {
    if (this.#isEarlierDsh) {
      const presets = service(this.#ctx, 'agentPresets')
      return (await presets.resolve(named ?? presets.defaultId)).id
    }
    if (!named) return null
    const problem = `This DSH has no presets for agents, so "${named}" cannot be used.`
    throw new FusionError('bad_request', problem, "Leave out `preset`. DSH's profile `acp` decides their tools.")
  }

  async #keyOrSignIn(provider: string): Promise<string> {
    const onlySignedIn = provider === BY_KEY && (await this.#isLocked(BY_KEY)) && !(await this.#isLocked(BY_SIGN_IN))
    return onlySignedIn ? BY_SIGN_IN : provider
  }

  /** Whether this is a provider of DeepSeek's that keeps its models from us for want of a key or a sign-in. */
  async #isLocked(provider: string): Promise<boolean> {
    if (this.#isEarlierDsh || ![BY_KEY, BY_SIGN_IN].includes(provider)) return false
    return (await this.#models(provider).catch(() => [])).length === 0
  }

  async #models(provider: string): Promise<string[]> {
    return idsOf(await answerOf(provider, service(this.#ctx, 'llm').listModels(provider)))
  }
}
