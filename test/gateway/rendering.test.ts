import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { renderCatalog } from '../../src/gateway/catalog.ts'
import { final, result, user } from '../support/asker.ts'
import { startCore } from '../support/core.ts'

test('the example in the docs is what a Brain reads', async () => {
  const world = startCore()
  const context = {
    type: 'entry',
    role: 'context',
    name: 'agent-instructions',
    text: 'Run the tests before you answer.',
  }
  const [session, chat] = [world.session('session', [user('Why does sum() fail?'), context]), world.chat()]
  await session.ask()
  const first = await chat.wait()
  const actions = ['sum.js', 'sum.test.js'].map((path) => ({ name: 'read', arguments: { path } }))
  const second = chat.submit({ kind: 'readonly_batch', text: 'Reading the code and its test.', actions })
  session.entries.push(result('export const sum = (a, b) => a - b', 2), { ...result('No such file.', 2), failed: true })
  await session.ask()
  await expect(`${first.text}\n\n${(await second).text}\n`).toMatchFileSnapshot('../../docs/example-replies.txt')
})

test('no text or name can pass for a header, a role or a boundary', async () => {
  const world = startCore({ route: { pageBytes: 2000 } })
  const chat = world.chat()
  let reply = chat.wait()
  let seen = ''
  const piece = fc.oneof(fc.string({ unit: 'grapheme' }), fc.constantFrom('\n', '\r\n', 'ECHO', 'x'.repeat(900)))
  const text = fc.array(piece, { maxLength: 8 }).map((pieces) => pieces.join(''))
  const property = fc.asyncProperty(fc.array(fc.tuple(text, text), { maxLength: 5 }), async (pairs) => {
    // The likeliest forgery quotes the last reply, with its real mark and header.
    const entries = pairs.map(([text, name]) => ({
      type: 'entry',
      role: 'result',
      text: text.replaceAll('ECHO', seen),
      name: name.replaceAll('ECHO', seen).slice(0, 200),
    }))
    await world.session('session', [...entries]).ask()
    seen = (await chat.read(reply)).at(-1).text.slice(0, 400)
    expect(chat.held.entries.map(({ role, text }) => [role, text])).toEqual(
      entries.map(({ role, text }) => [role, text.toWellFormed()]),
    )
    reply = chat.submit(final())
  })
  await fc.assert(property, { seed: 1, numRuns: 100 })
})

test('the catalog is short, and loses no keyword', () => {
  const why = { type: 'string', description: 'A description that is long enough to be worth giving only one time.' }
  const todo = { type: 'object', properties: { text: { type: 'string', maxLength: 9 } }, required: ['text'] }
  const properties = {
    mode: { type: 'string', enum: ['a', 'b'], description: 'How.' },
    todos: { type: 'array', items: todo, minItems: 1 },
    'odd name': { anyOf: [{ type: 'null' }] },
    why,
  }
  const tools = [
    {
      name: 'first',
      description: 'One.',
      parameters: { type: 'object', properties, required: ['mode'], minProperties: 1 },
    },
    { name: 'second', description: 'Two.', parameters: { type: 'object', properties: { why } } },
    { name: 'union', description: 'Three.', parameters: { oneOf: [{ required: ['a'] }] } },
  ]
  expect(renderCatalog(tools)).toContain(`
## first
One.
Arguments:
- mode: "a"|"b" - How.
- todos?: list of object {"minItems":1}
  - text: string {"maxLength":9}
- "odd name"?: {"anyOf":[{"type":"null"}]}
- why?: string - ${why.description}
{"minProperties":1}

## second
Two.
Arguments:
- why?: string - as in first

## union
Three.
Arguments: {"oneOf":[{"required":["a"]}]}`)
})
