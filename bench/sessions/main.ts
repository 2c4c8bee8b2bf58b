import { join } from 'node:path'
import type { Tool } from '../../src/contract/snapshot.ts'
import { final } from '../../test/kit/dsh/decisions.ts'
import { readRecording, recorderRow } from '../../test/kit/dsh/recorder.ts'
import { runTasks } from '../../test/kit/dsh/run-tasks.ts'
import { inScratchFolder } from '../../test/kit/scratch.ts'
import { Corpus } from '../corpus.ts'
import type { Row } from '../row.ts'
import { type Cost, type Options, replay } from './replay.ts'
import { readShape, type Shape, seededShape } from './shapes.ts'
import { Words } from './words.ts'

const DEFAULTS = { maxActions: 10, fold: true }
const STRICT = { maxActions: 1, fold: false }
/** With DSH's own prompt and catalog, this much of a project's instructions makes an opening of about 7,500 tokens. */
const INSTRUCTION_TOKENS = 1900
const GOALS: Record<number, { calls: number; kilobytes?: number }> = {
  20: { calls: 1, kilobytes: 8 },
  40: { calls: 0.9 },
}

/** The system prompt and the catalog of the real DSH. */
function realOpening(words: Words): Promise<Options['opening']> {
  return inScratchFolder(async (folder) => {
    const file = join(folder, 'calls.jsonl')
    const tasks = [{ prompt: 'Say hi.', cwd: join(folder, 'project'), rows: [recorderRow(file)] }]
    const project = join(import.meta.dirname, '../../scripts/demo/project')
    await runTasks({ folder, project, tasks, decide: () => final('Hi.'), onReply: () => {} })
    const [system = '', catalog = '[]'] = readRecording(file)[0]?.fresh ?? []
    const tools: Tool[] = JSON.parse(catalog)
    return {
      system: { type: 'system', text: `${system}\n\n${words.text(INSTRUCTION_TOKENS)}` },
      catalog: { type: 'catalog', tools },
    }
  })
}

const total = (costs: Cost[], of: (cost: Cost) => number): number => costs.reduce((sum, cost) => sum + of(cost), 0)
const callsOf = ({ calls }: Cost): number => Object.values(calls).reduce((sum, count) => sum + count)
const perStep = (costs: Cost[], of: (cost: Cost) => number): number =>
  total(costs, of) / total(costs, ({ steps }) => steps)

function compared(measure: string, digits: number, ours: number, strict: number, whole: number, goal?: number): Row {
  return {
    measure,
    ours: ours.toFixed(digits),
    baseline: `${strict.toFixed(digits)} strict, ${whole.toFixed(digits)} whole`,
    ratio: `${(strict / ours).toFixed(1)}x, ${(whole / ours).toFixed(1)}x`,
    ...(goal && { goal: `at most ${goal}`, met: ours <= goal }),
  }
}

/** Replays the shapes in `files`, or with none five seeded ones. */
export async function benchSessions(files: string[]): Promise<Row[]> {
  const shapes = files.length > 0 ? files.map(readShape) : [1, 2, 3, 4, 5].map((seed) => seededShape(seed, 270))
  const corpus = new Corpus()
  const opening = await realOpening(new Words(corpus))
  async function play(all: Shape[], callsPerTurn: number, route: Options['route'], foresight = 1): Promise<Cost[]> {
    const costs: Cost[] = []
    for (const shape of all)
      costs.push(await replay(shape, { opening, words: new Words(corpus), callsPerTurn, route, foresight }))
    return costs
  }

  const rows: Row[] = []
  for (const turn of [20, 40]) {
    const [ours, strict] = [await play(shapes, turn, DEFAULTS), await play(shapes, turn, STRICT)]
    const [calls, bytes] = [perStep(strict, ({ whole }) => whole.calls), perStep(strict, ({ whole }) => whole.bytes)]
    const kilobytes = (costs: Cost[]): number => perStep(costs, ({ bytes }) => bytes) / 1000
    const share = (what: keyof Cost['calls']): string => perStep(ours, ({ calls }) => calls[what]).toFixed(2)
    rows.push(
      compared(
        `Calls a step, ${turn} calls a turn`,
        2,
        perStep(ours, callsOf),
        perStep(strict, callsOf),
        calls,
        GOALS[turn]?.calls,
      ),
      compared(
        `KB a step, ${turn} calls a turn`,
        1,
        kilobytes(ours),
        kilobytes(strict),
        bytes / 1000,
        GOALS[turn]?.kilobytes,
      ),
      {
        measure: 'Of those calls: decisions, entering a turn, further pages, compactions',
        ours: (['decisions', 'entering', 'pages', 'compactions'] as const).map(share).join(', '),
      },
      {
        measure: `Turns for ${total(ours, ({ steps }) => steps)} steps`,
        ours: `${total(ours, ({ turns }) => turns)}`,
        baseline: `${total(strict, ({ turns }) => turns)} strict`,
      },
    )
  }
  for (const [foresight, words] of [
    [0.5, 'half as often'],
    [0, 'never'],
  ] as const) {
    const ours = perStep(await play(shapes, 20, DEFAULTS, foresight), callsOf).toFixed(2)
    rows.push({ measure: `Calls a step, 20 calls a turn, a model that plans ahead ${words}`, ours })
  }

  const read = { text: 10, actions: [{ tool: 'read' as const, args: 20, result: 1900 }] }
  const reads: Shape = [
    { user: 50, idle: 0 },
    ...Array(40).fill(read),
    { user: 10, idle: 600 },
    { text: 2, actions: [] },
  ]
  // The first turn is entered in one page.
  const [folded = 0, unfolded = 0] = await Promise.all(
    [DEFAULTS, STRICT].map(async (route) => total(await play([reads], 1000, route), ({ calls }) => calls.entering - 1)),
  )
  const measure = 'Pages to enter an 85K-token session of file reads'
  return [...rows, { measure, ours: `${folded}`, baseline: `${unfolded} strict`, goal: 'at most 3', met: folded <= 3 }]
}
