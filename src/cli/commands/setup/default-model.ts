import { readRoutes } from '../../../config/config-files.ts'
import { findRoute, type Route } from '../../../config/routes.ts'
import { defaultModel, PROVIDER, pinningFile, setDefaultModel } from '../../integrations/dsh-plugin/default-model.ts'
import { profilesWithPlugin } from '../../integrations/dsh-plugin/plugin.ts'
import type { Guide } from '../../ui/guide.ts'

interface Offer {
  route: Route
  /** What the command line says. */
  wanted?: boolean
  /** The profiles that had the plugin before this set-up. */
  known: string[]
}

/** Returns whether each profile with the plugin now has one of our models as its default. */
export async function offerDefaultModel(guide: Guide, home: string, { route, wanted, known }: Offer): Promise<boolean> {
  const routes = readRoutes(home)
  const isOurs = (profile: string): boolean => {
    const { provider, model } = defaultModel(profile) ?? {}
    return provider === PROVIDER && (wanted ? [route] : routes).some(({ modelId }) => modelId === model)
  }
  const profiles = profilesWithPlugin()
  const others = profiles.filter((profile) => !isOurs(profile))
  if (wanted === false || others.length === 0) return profiles.length > 0 && others.length === 0

  // With nobody to ask, a model that the user chose stays, and so does the default of an earlier set-up.
  const unchosen = others.filter((profile) => !defaultModel(profile))
  const question = `Make ${route.modelId} the default model in DSH (${others.join(', ')})?`
  const agreed = wanted ?? (await guide.confirm(question, { initial: unchosen.length > 0, unasked: false }))
  const unasked = guide.interactive ? [] : unchosen.filter((profile) => !known.includes(profile))
  const chosen = agreed ? others : unasked
  for (const profile of chosen) {
    await guide.tryStep(`the default model of ${profile}`, () => {
      const pinned = pinningFile(profile)
      if (pinned) return guide.warn(`${pinned} sets the default model of ${profile}. Change it there.`)
      setDefaultModel(home, profile, findRoute(routes, route.modelId))
      guide.done(`${route.modelId} is the default model of DSH's ${profile} profile`)
    })
  }
  const kept = others.filter((profile) => !chosen.includes(profile))
  if (!guide.interactive && kept.length > 0)
    guide.info(`DSH keeps its default model (${kept.join(', ')}). --default-model changes it.`)
  // An older DSH takes no effort from a profile's row, so the model's first one applies.
  return profiles.every(isOurs) && findRoute(routes, route.modelId).id === route.id
}
