import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { expect, test } from 'vitest'
import { provedOpenAt, readClosings } from '../../src/agents/codex/closings.ts'
import { tempFolder } from '../support/daemon.ts'

const NEVER = Number.POSITIVE_INFINITY
const inMs = (times) => Object.fromEntries(Object.entries(times).map(([name, seconds]) => [name, seconds * 1000]))

// The turn ran from 100 to 200, and a closed thread is unloaded after 63.
test.for([
  ['no thread was closed', 0, 0, 500, 511],
  ['one was closed long before', 300, 0, 500, 511],
  ['one was closed before the turn', 50, 0, 210, 221],
  ['one was closed during the turn', 150, 0, 210, 263],
  ['one was closed just before the result', 490, 0, 500, 553],
  ['one was closed after the result', 505, 0, 500, 568],
  ['they keep being closed', 680, 0, 500, 689],
  ['the log has lost its older lines', 0, 480, 500, 543],
  ['the log says nothing', 0, NEVER, 500, 563],
  ['the log says nothing, and the result came during the turn', 0, NEVER, 150, 263],
])('when %s, the pointer waits as long as it must', ([, latest, knownSince, resultAt, expected]) => {
  const times = inMs({ resultAt, openAt: 100, idleAt: 200, unloadMs: 63 })
  expect(provedOpenAt(inMs({ latest, knownSince }), times)).toBe(expected * 1000)
})

const request = (method, client = 0) =>
  `app-server request: ${method} connection_id=ConnectionId(${client}) request_id=1`

/** Each text is a line of the app, one a second. Another process has read the thread and closed one of its own. */
function logOf(...texts) {
  const codexHome = tempFolder()
  const log = new DatabaseSync(join(codexHome, 'logs_2.sqlite'))
  log.exec('CREATE TABLE logs (ts INTEGER, ts_nanos INTEGER, target, feedback_log_body, thread_id, process_uuid)')
  const add = log.prepare('INSERT INTO logs VALUES (?, 0, ?, ?, ?, ?)')
  for (const [index, text] of texts.entries()) add.run(index + 1, 'codex_app_server', text, null, 'app')
  add.run(20, 'codex_core::session::turn', '', 'thread', 'app')
  add.run(30, 'codex_app_server', '', 'thread', 'other')
  add.run(30, 'codex_app_server', request('thread/unsubscribe'), null, 'other')
  log.close()
  return { codexHome, threadId: 'thread' }
}

test.for([
  ['is whole', [request('initialize'), request('thread/unsubscribe'), 'noise'], 2, 0],
  ['was cut', ['noise', request('turn/start')], 0, 1],
  ['names no request', ['noise'], 0, NEVER],
  ['leaves one unnamed', [request('initialize'), 'app-server typed request connection_id=ConnectionId(0)'], 0, NEVER],
  ['has two clients', [request('initialize'), request('thread/unsubscribe', 1)], 2, NEVER],
])('a log that %s vouches for no more than it shows', ([, texts, latest, knownSince]) => {
  expect(readClosings(logOf(...texts))).toEqual(inMs({ latest, knownSince }))
})

test('a log that lacks the latest turn, or cannot be read, or is missing, vouches for nothing', () => {
  const place = logOf(request('initialize'))
  const nothing = { latest: 0, knownSince: NEVER }
  expect(readClosings(place, 21_000)).toEqual(nothing)
  writeFileSync(join(place.codexHome, 'logs_10.sqlite'), 'a later format')
  expect(readClosings(place)).toEqual(nothing)
  expect(readClosings({ ...place, codexHome: tempFolder() })).toEqual(nothing)
})
