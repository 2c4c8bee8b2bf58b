import { randomUUID } from 'node:crypto'
import { on } from 'node:events'
import { onTestFinished } from 'vitest'
import { connect } from '../../src/scripted-brain/connection.ts'
import { cutMiddle, FAIL, parseReply, ScriptedBrain, SUBMIT, WAIT } from '../../src/scripted-brain/scripted-brain.ts'
import { BINDING_KEY, STATIC_TOKEN } from './daemon.ts'

const connectionTo = (daemon) => ({
  url: `${daemon.url}/brain-mcp`,
  token: STATIC_TOKEN,
  chat: randomUUID(),
  bare: true,
})

/**
 * Runs a scripted Brain with ChatGPT's reported habits until the test ends, and fails the test if its script throws.
 * `options` are those of `ScriptedBrain`. After `rest` it waits for `wake()`.
 */
export function startBrain(daemon, decide, options = {}) {
  const brain = new ScriptedBrain({
    ...connectionTo(daemon),
    bindingKey: BINDING_KEY,
    decide,
    cut: (text) => cutMiddle(text, 39_400),
    repeatEvery: 4,
    ...options,
  })
  const replies = []
  const snapshots = []
  brain.on('reply', (reply) => replies.push(reply)).on('snapshot', (snapshot) => snapshots.push(snapshot))
  const stopping = new AbortController()
  const done = brain.run(stopping.signal)
  done.catch((error) => console.error('The scripted Brain failed:', error))
  const stop = () => {
    stopping.abort()
    return done
  }
  onTestFinished(stop)

  /** The first reply, past or future, that passes `test`. */
  async function replied(test) {
    const past = replies.find(test)
    if (past) return past
    for await (const [reply] of on(brain, 'reply')) if (test(reply)) return reply
  }
  return Object.assign(brain, { replies, snapshots, replied, stop, done })
}

/** A chat that a test drives call by call. */
export function chatWith(daemon, { bindingKey = BINDING_KEY, ...options } = {}) {
  const connection = connect({ ...connectionTo(daemon), ...options })
  const call = async (tool, input, signal) => parseReply(tool, await connection(tool, input, signal))
  return {
    call,
    wait: (cursor = 'start', signal) => call(WAIT, { bindingKey, cursor }, signal),
    submit: (nonce, decision) => call(SUBMIT, { nonce, ...decision }),
    fail: (nonce, reason, message) => call(FAIL, { nonce, reason, message }),
  }
}
