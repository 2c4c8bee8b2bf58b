import { FusionError } from '../base/errors.ts'
import type { Route } from './core.ts'

/** `name` is `model/effort`, or a model, which means its first route. Without it, the first route of all. */
export function findRoute(routes: Route[], name?: string): Route {
  const wanted = name?.trim() ?? routes[0]?.id
  const route = routes.find(({ id }) => id === wanted) ?? routes.find(({ modelId }) => modelId === wanted)
  if (route) return route
  const fix = `Pick one of ${routes.map(({ id }) => id).join(', ')}, or add it to model-bindings.json.`
  throw new FusionError('unknown_route', `There is no route ${name}.`, fix)
}
