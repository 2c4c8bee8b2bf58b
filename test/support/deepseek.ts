import { onTestFinished } from 'vitest'
import { serveDeepSeek } from '../kit/dsh/deepseek.ts'

/** A scripted DeepSeek API until the test ends. See `ModelCall` and `ModelReply`. */
export async function mockDeepSeek(script) {
  const model = await serveDeepSeek(script)
  onTestFinished(() => model.close())
  return model
}

export const bash = (command, more = {}) => ({ tool: 'bash', args: { command, description: 'Run it', ...more } })

/** A model reply that never comes. */
export const never = () => new Promise(() => {})
