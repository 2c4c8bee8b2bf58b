import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { WAIT } from '../../src/brain/tools.ts'
import { checkDecision } from '../../src/contract/check-decision.ts'
import { final, read, sessionOn, TOOLS } from '../support/asker.ts'
import { chatWith } from '../support/brain.ts'
import { BINDING_KEY, makeHome, serve } from '../support/daemon.ts'

const check = (submission, tools = TOOLS) => checkDecision(submission, { tools, finalOnly: false })
const propose = (name, args) => ({ kind: 'action_proposal', actions: [{ name, arguments: args }] })

/** The arguments that DSH would get, or the problems as one text. */
function judge(parameters, args, name = 't') {
  const { decision, problems } = check(propose(name, args), [{ name, description: '', parameters }])
  return decision?.actions[0].arguments ?? problems.join('\n')
}

const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest })
const [string, integer, boolean] = ['string', 'integer', 'boolean'].map((type) => ({ type }))
const DRAFT_7 = 'http://json-schema.org/draft-07/schema#'

describe('arguments filled in by habit', () => {
  const { actions } = read()
  test.for([
    [{ ...read(), text: null, actions: JSON.stringify(actions) }, read()],
    [{ ...read(), actions: actions.map((action) => JSON.stringify(action)) }, read()],
    [{ ...read(), actions: JSON.stringify([{ name: 'read', arguments: '{"path":"a.ts","limit":null}' }]) }, read()],
    ...[null, '', ' ', '[]', 'null', {}].map((none) => [
      { ...final(), actions: none },
      { ...final(), actions: [] },
    ]),
  ])('a submission is read as it was meant: %j', ([submission, decision]) => {
    expect(check(submission)).toEqual({ ok: true, decision })
  })

  test.for([[undefined], [null], [''], [[]]])('an action with no arguments may have %j for them', ([none]) => {
    expect(judge(object({}), none)).toEqual({})
  })

  test.for([
    [string, null],
    [integer, ''],
    [integer, 'null'],
    [boolean, null],
    [{ enum: ['fast'] }, ''],
    [{ ...string, minLength: 1 }, ''],
    [{ type: 'array', minItems: 1 }, []],
    [object({ b: string }, { required: ['b'] }), {}],
    [object({ b: string }, { required: ['b'] }), { b: null }],
    [object({ b: string }, { required: ['b'] }), null],
  ])('an optional %j that is %j is not given', ([schema, value]) => {
    expect(judge(object({ a: schema, 'b/~': schema }), { a: value, 'b/~': value })).toEqual({})
  })

  test.for([
    [integer, '5', 5],
    [{ type: 'number' }, '-0.5', -0.5],
    [boolean, 'false', false],
    [{ enum: [1, 2] }, '2', 2],
    [{ anyOf: [integer, { type: 'null' }] }, '7', 7],
    [{ type: 'array', items: integer }, '["1", 2]', [1, 2]],
    [object({ b: string, c: string }), '{"b":"5","c":null}', { b: '5' }],
    [{ $ref: '#/$defs/row' }, { n: '1', note: null, extra: null }, { n: 1 }],
  ])('%j takes %j as %j', ([schema, sent, meant]) => {
    const row = object({ n: integer, note: string }, { additionalProperties: false })
    expect(judge(object({ a: schema }, { $defs: { row } }), { a: sent })).toEqual({ a: meant })
  })

  test.for([
    [string, ''],
    [string, 'null'],
    [string, '{"json": "file"}'],
    [{ type: ['string', 'null'] }, null],
    [{ ...string, nullable: true }, null],
    [{ anyOf: [string, { type: 'null' }] }, null],
    [{ type: ['string', 'integer'] }, '5'],
    [{ type: 'array' }, []],
    [{}, null],
  ])('%j keeps %j, also beside a habit', ([schema, value]) => {
    expect(judge(object({ a: schema, b: string }), { a: value, b: null })).toEqual({ a: value })
  })

  test("what only a union's other branch refuses is kept", () => {
    const clear = object({ op: { const: 'clear' }, to: { type: 'null' }, id: string, note: string })
    const set = object({ op: { const: 'set' }, to: string, id: integer })
    const meant = { op: 'clear', to: null, id: '5' }
    expect(judge({ anyOf: [set, clear] }, { ...meant, note: null })).toEqual(meant)
  })

  test.for([
    [string, null, '.a must be string'],
    [{ type: 'array', minItems: 1 }, [], '.a must NOT have fewer than 1 items'],
    [{ type: 'array', items: string }, ['x', null], '.a.1 must be string'],
    [{ type: 'array', items: integer }, '["x", "y"]', '.a.0 must be integer'],
    [{ ...string, maxLength: 2 }, '[1,2]', '.a must NOT have more than 2 characters'],
    [integer, '12345678901234567890', '.a must be integer'],
    [{ type: 'array' }, `${'['.repeat(50_000)}${']'.repeat(50_000)}`, '.a must be array'],
  ])('a required value that is wrong is refused for its real fault: $2', ([schema, value, problem]) => {
    expect(judge(object({ a: schema }, { required: ['a'] }), { a: value })).toContain(problem)
  })

  test('an accepted decision passes the second check unchanged, and the submission is not touched', () => {
    const schema = object({ a: integer, b: { type: 'array', items: object({ a: boolean }) }, c: string })
    const value = fc.oneof(fc.jsonValue(), fc.json(), fc.constantFrom(null, '', '5', '[{"a":"true"},{"a":null}]'))
    const property = fc.property(fc.dictionary(fc.constantFrom('a', 'b', 'c', '__proto__'), value), (args) => {
      const before = JSON.stringify(args)
      const first = judge(schema, args)
      expect(JSON.stringify(args)).toBe(before)
      if (typeof first !== 'string') expect(JSON.stringify(judge(schema, first))).toBe(JSON.stringify(first))
    })
    fc.assert(property, { seed: 1, numRuns: 500 })
  })

  test("an MCP tool's own sandbox_permissions and justification are kept", () => {
    const args = { sandbox_permissions: 'read-only', justification: 'Audit.' }
    expect(judge(object({ sandbox_permissions: string, justification: string }), args, 'mcp__ci__run')).toEqual(args)
    expect(judge(object({ justification: string }), { justification: 'Audit.' })).toEqual({ justification: 'Audit.' })
  })

  test('over MCP, actions in a string cost no repair, and all of a call may be one string', async () => {
    const daemon = await serve(makeHome({ config: { timeouts: { holdSeconds: 1 } } }))
    const chat = chatWith(daemon)
    const { queued, outcome } = sessionOn(daemon).ask()
    await queued
    const { header } = await chat.call(WAIT, JSON.stringify({ bindingKey: BINDING_KEY, cursor: 'start' }))
    expect((await chat.call(WAIT, null)).header).toEqual({ error: 'bad_arguments' })
    const reply = await chat.submit(header.nonce, { ...read(), text: '', actions: JSON.stringify(actions) })
    expect(reply.header.outcome).toBe('accepted')
    expect((await outcome).decision).toEqual(read())
  })
})

describe('the check refuses only what is sure to be wrong', () => {
  const [date, email] = ['date', 'email'].map((format) => ({ ...string, format }))
  test.for([
    [{ multipleOf: 0.01 }, 19.99, 19.995],
    [{ multipleOf: 0.01 }, 123_456_789_012.34, 123_456_789_012.345],
    [{ multipleOf: 0.1 }, -0.3, 1e-12],
    [{ multipleOf: 1e-8 }, 0.00000003, 0.000000035],
    [{ multipleOf: 2 }, 4e21, 3],
    [{ pattern: '^\\p{L}+$' }, 'Zoë', 'p{L}'],
    [{ pattern: '^.$' }, '😀', 'ab'],
    [{ pattern: '^[\\ud800-\\udfff]{2}$' }, '😀', 'ab'],
    [{ pattern: '^[a-z\\_]+\\-\\d$' }, 'a_b-1', 'a_b'],
    [{ pattern: '^\\w+$' }, '名前', 'a b'],
    [{ ...string, pattern: '\\A[a-z]+\\Z' }, 'abc', 5],
    [{ ...string, pattern: '(?i)^abc$' }, 'ABC', 5],
    [{ ...string, pattern: '^[[:alpha:]]+$' }, 'abc', 5],
    [{ ...string, format: 'uri' }, './relative', 5],
    [{ oneOf: [date, email] }, '2026-01-01', 5],
    [{ ...string, not: email }, 'Ada', 5],
    [{ ...string, 'x-order': 1, id: 'name', example: 5 }, 'Ada', 5],
    [{ type: 'array', items: [string, integer] }, ['a', 1], ['a', 'b']],
    [object({ constructor: string, toString: string }), { other: 1 }, { constructor: 1 }],
    [{ $ref: '#/definitions/text', maxLength: 1 }, 'long', 5, DRAFT_7],
    [{ prefixItems: [string], items: false }, ['a'], ['a', 'b'], DRAFT_7],
  ])('%j takes %j and refuses %j', ([schema, good, bad, $schema]) => {
    const parameters = object({ a: schema }, { $schema, definitions: { text: string } })
    expect(judge(parameters, { a: good })).toEqual({ a: good })
    expect(judge(parameters, { a: bad })).toMatch(/^actions\[0\]\.arguments\.a\S* must/)
  })

  test('every price in cents is a multiple of 0.01, and no half cent is', () => {
    const schema = object({ a: { multipleOf: 0.01 } })
    const property = fc.property(fc.integer(), fc.integer({ min: 10, max: 99 }), (whole, cents) => {
      expect(judge(schema, { a: Number(`${whole}.${cents}`) })).toHaveProperty('a')
      expect(judge(schema, { a: Number(`${whole}.${cents}5`) })).toContain('must be multiple of 0.01')
    })
    fc.assert(property, { seed: 1, numRuns: 500 })
  })

  test('a slow value is left to DSH, and the next one is checked', () => {
    const schema = object({ a: { pattern: '^(b+)+$' } })
    expect(judge(schema, { a: `${'b'.repeat(60)}!` })).toHaveProperty('a')
    expect(judge(schema, { a: 'c' })).toContain('must match pattern')
  })
})
