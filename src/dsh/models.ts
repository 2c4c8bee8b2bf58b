import { attempt } from '../base/attempt.ts'
import { FusionError } from '../base/errors.ts'
import { readConfig, readRoutes } from '../config/config-files.ts'
import type { Route } from '../config/routes.ts'
import { routesFile } from '../config/state-folder.ts'
import { type ImageRoom, imageRoom } from './images.ts'
import type { ModelInfo } from './types.ts'

function describe(routes: [Route, ...Route[]]): ModelInfo {
  const [{ modelId, reasoningEffort }] = routes
  return {
    provider: 'fusion',
    id: modelId,
    name: modelId,
    description: 'A ChatGPT chat, through dsh-fusion',
    inputModalities: ['text', 'image'],
    // DSH knows one window for all of a model's efforts, and only the smallest suits each of them.
    context: { contextWindow: Math.min(...routes.map((route) => route.contextWindow)) },
    reasoning: {
      efforts: routes.map((route) => ({ id: route.reasoningEffort, name: route.reasoningEffort })),
      defaultEffort: reasoningEffort,
    },
  }
}

/** The routes as DSH's models. They come from the file, so they are current and need no daemon. */
export class Models {
  readonly #home: string
  #lastGood: Route[] | undefined
  #journalMegabytes = Number.POSITIVE_INFINITY

  constructor(home: string) {
    this.#home = home
  }

  list(): ModelInfo[] {
    const byModel = Map.groupBy(this.#routes(), (route) => route.modelId)
    return Array.from(byModel.values(), (routes) => describe(routes as [Route]))
  }

  get(id: string): ModelInfo {
    const models = this.list()
    const model = models.find((candidate) => candidate.id === id)
    if (model) return model
    const known = models.map((candidate) => candidate.id).join(', ')
    const fix = `Pick one of ${known}, or add a route to ${routesFile(this.#home)}.`
    throw new FusionError('unknown_route', `dsh-fusion has no route for the model "${id}".`, fix)
  }

  imageRoom(id: string): ImageRoom {
    // As with the routes, the last good value stays.
    this.#journalMegabytes = attempt(() => readConfig(this.#home).journal.maxMegabytes) ?? this.#journalMegabytes
    return imageRoom(this.get(id).context.contextWindow, this.#journalMegabytes)
  }

  #routes(): Route[] {
    try {
      this.#lastGood = readRoutes(this.#home)
    } catch (error) {
      // The daemon also keeps its last good routes, and reports the bad edit.
      if (!this.#lastGood) throw error
    }
    return this.#lastGood
  }
}
