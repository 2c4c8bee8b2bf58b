import type { HoldReason } from '../agents.ts'
import { catalog } from './catalog.ts'
import { plural, whole } from './numbers.ts'

/** Results that have not reached their Codex thread. */
export const HELD = catalog({
  en: {
    title: 'Held results',
    count: (count: number) => `${plural(count, 'result has', 'results have')} not reached Codex`,
    how: 'Ask the Codex thread for its DSH results, or open one here. A dismissed result is still kept for its thread.',
    why: {
      stopped: 'Its Codex thread was stopped with Esc.',
      closed: 'Its Codex thread is not open.',
      unreachable: 'Its Codex thread could not be woken.',
      unread: 'Its Codex thread was woken, and did not take it.',
    } satisfies Record<HoldReason, string>,
    dismiss: 'Dismiss',
    dismissName: (name: string) => `Dismiss the result of “${name}”`,
  },
  zh: {
    title: '未送达的结果',
    count: (count) => `${whole(count)} 个结果没有送达 Codex`,
    how: '请让对应的 Codex 线程获取 DSH 的结果，或直接在这里打开。忽略之后，结果仍会为该线程保留。',
    why: {
      stopped: '它的 Codex 线程已被 `Esc` 键停止。',
      closed: '它的 Codex 线程没有打开。',
      unreachable: '无法唤醒它的 Codex 线程。',
      unread: '它的 Codex 线程已被唤醒，但没有取走结果。',
    },
    dismiss: '忽略',
    dismissName: (name) => `忽略“${name}”的结果`,
  },
})
