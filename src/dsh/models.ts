import { attempt } from '../base/attempt.ts'
import { FusionError } from '../base/errors.ts'
import { readConfig, readRoutes } from '../config/config-files.ts'
import type { Route } from '../config/routes.ts'
import { routesFile } from '../config/state-folder.ts'
import { type ImageRoom, imageRoom } from './images.ts'
import type { ModelInfo, PluginContext } from './types.ts'
import { headroomOf, windowToReport } from './window.ts'

/** The usual names of efforts, least first. Any other follows them, in the order of the file. */
const EFFORTS = 'off none instant minimal low light medium standard high extended xhigh heavy max ultra pro'.split(' ')

function rank(effort: string): number {
  const index = EFFORTS.indexOf(effort.toLowerCase())
  return index < 0 ? EFFORTS.length : index
}

/** DSH knows one window for all of a model's efforts, and only the smallest suits each of them. */
const windowOf = (routes: Route[]): number => Math.min(...routes.map((route) => route.contextWindow))

function describe(ctx: PluginContext, routes: Route[]): ModelInfo {
  const [{ modelId, reasoningEffort }] = routes as [Route]
  const efforts = routes.map((route) => route.reasoningEffort).sort((a, b) => rank(a) - rank(b))
  return {
    provider: 'fusion',
    id: modelId,
    name: modelId,
    description: 'A ChatGPT chat, through dsh-fusion',
    inputModalities: ['text', 'image'],
    context: { contextWindow: windowToReport(windowOf(routes), headroomOf(ctx, modelId)) },
    reasoning: {
      efforts: efforts.map((id) => ({ id, name: id })),
      defaultEffort: reasoningEffort,
    },
  }
}

/** The routes as DSH's models. They come from the file, so they are current and need no daemon. */
export class Models {
  readonly #ctx: PluginContext
  readonly #home: string
  #lastGood: Route[] | undefined
  #journalMegabytes = Number.POSITIVE_INFINITY

  constructor(ctx: PluginContext, home: string) {
    this.#ctx = ctx
    this.#home = home
  }

  list(): ModelInfo[] {
    return Array.from(this.#byModel().values(), (routes) => describe(this.#ctx, routes))
  }

  get(id: string): ModelInfo {
    return describe(this.#ctx, this.#routesOf(id))
  }

  imageRoom(id: string): ImageRoom {
    // As with the routes, the last good value stays.
    this.#journalMegabytes = attempt(() => readConfig(this.#home).journal.maxMegabytes) ?? this.#journalMegabytes
    return imageRoom(windowOf(this.#routesOf(id)), this.#journalMegabytes)
  }

  #routesOf(id: string): Route[] {
    const byModel = this.#byModel()
    const routes = byModel.get(id)
    if (routes) return routes
    const fix = `Pick one of ${[...byModel.keys()].join(', ')}, or add a route to ${routesFile(this.#home)}.`
    throw new FusionError('unknown_route', `dsh-fusion has no route for the model "${id}".`, fix)
  }

  #byModel(): Map<string, Route[]> {
    try {
      this.#lastGood = readRoutes(this.#home)
    } catch (error) {
      // The daemon also keeps its last good routes, and reports the bad edit.
      if (!this.#lastGood) throw error
    }
    return Map.groupBy(this.#lastGood, (route) => route.modelId)
  }
}
