import { expect, onTestFinished, test } from 'vitest'
import { wakeMessage } from '../../src/contract/prompts.ts'
import { CardCalls } from '../../src/wake/card/calls.ts'
import { Cards } from '../../src/wake/card/cards.ts'
import { CardStore } from '../../src/wake/card/store.ts'
import { ChatLinks } from '../../src/wake/chat-links.ts'
import { watchForNudges } from '../../src/wake/notifications.ts'
import { outlookOf } from '../../src/wake/outlook.ts'
import { Waker } from '../../src/wake/waker.ts'
import { final } from '../support/asker.ts'
import { startCore } from '../support/core.ts'

/** The real queue and every channel on a clock that the test moves, with one chat that has come to rest. */
async function setUp({ hint = 'hint', ...config } = {}) {
  const world = startCore({ config })
  const { clock, journal, settings } = world
  const links = new ChatLinks(journal)
  const it = { world, chat: world.chat(hint), sent: [], notices: [], unreachable: undefined }
  function start() {
    const { brains, queue, errors } = world.core
    const shared = { brains, clock, whyUnreachable: () => it.unreachable, onError: (error) => errors.push(error) }
    it.cards = new Cards({ store: new CardStore(journal), brains, clock, routes: () => settings.routes })
    const waker = new Waker({ ...shared, cards: it.cards, links, limits: () => settings.config.wake })
    queue.consult(outlookOf(waker, links, shared.whyUnreachable))
    const show = (notice) => it.notices.push(notice.body)
    const stopNudges = watchForNudges({ ...shared, isEnabled: () => true, chats: () => waker.views, show })
    const calls = new CardCalls({ cards: it.cards, waker, clock, timeouts: () => settings.config.timeouts })
    Object.assign(it, { waker, calls, stop: () => [waker.stop(), stopNudges()] })
  }
  start()
  onTestFinished(() => void it.stop())
  it.restart = async () => {
    it.stop()
    await world.restart(1)
    start()
  }
  it.rest = async () => {
    let reply = await it.chat.hold(it.chat.wait('wake'))
    while (reply.status !== 'rest') reply = await it.chat.hold()
  }
  /** Plays a card whose messages go nowhere. */
  it.card = (key = it.cards.issue(settings.routes[0], hint)) => {
    const closing = new AbortController()
    const card = { key, close: () => closing.abort(), switch: (awake) => it.calls.switch(key, awake) }
    void (async () => {
      do {
        const { view, pauseMs } = await it.calls.poll(key, JSON.stringify(card.view), closing.signal)
        card.view = view
        if (view?.due && !closing.signal.aborted && it.calls.tell(key, 'take').send) it.sent.push(clock.elapsed)
        if (pauseMs) await new Promise((resolve) => clock.after(pauseMs, resolve))
      } while (card.view && !closing.signal.aborted)
    })()
    return card
  }
  /** Binds the chat in one more browser. */
  it.tab = (browser, page = 'idle') => {
    links.set('abc-123', { brain: it.brain().id, misses: 0 })
    const disconnect = it.waker.connect(browser)
    const show = (report) => it.waker.report(browser, [{ id: 'abc-123', route: 'chatgpt/high', turn: null, ...report }])
    show({ page })
    return { show, disconnect, orders: () => it.waker.stateFor(browser).orders.length }
  }
  it.brain = () => world.core.brains.overview().routes[0].brains[0]
  await it.rest()
  return it
}

test.for([{ hint: 'hint' }, { hint: null }])(
  'five cards of a chat named $hint send one wake, and their polls are no contact',
  async ({ hint }) => {
    const it = await setUp({ hint })
    const before = it.brain()
    const cards = Array.from({ length: 5 }, () => it.card())
    await it.world.pass(600)
    const request = await it.world.session().ask()
    await it.world.pass(30)
    expect([it.sent, it.brain()]).toEqual([[], before])

    for (const card of cards) card.switch(true)
    await it.world.pass(30)
    expect(it.sent).toHaveLength(1)
    expect(request.event().message).toBe(
      'The chat of route chatgpt/high has ended its turn. The wake message is on its way.',
    )
    await it.chat.read(it.chat.wait('wake'))
    await it.chat.hold(it.chat.submit(final()))
    await it.world.pass(600)
    expect(it.sent).toHaveLength(1)
  },
)

test('wakes that bring no poll stop, and only then is the user told, with the message to send', async () => {
  const it = await setUp()
  const card = it.card()
  card.switch(true)
  const request = await it.world.session().ask()
  await it.world.pass(180)
  expect([it.sent.length, it.notices]).toEqual([3, []])
  await it.world.pass(300)
  expect([it.sent.length, card.view.status]).toEqual([3, 'stopped'])
  expect(it.notices).toEqual([expect.stringContaining('brought no poll')])
  expect(request.event().message).toContain(wakeMessage())

  await it.chat.read(it.chat.wait('wake'))
  await it.world.pass(1)
  expect(it.cards.find(card.key).misses).toBe(0)
})

test('a card leaves the model time to end its answer, and a click keeps a second wake from following', async () => {
  const it = await setUp()
  const card = it.card()
  card.switch(true)
  await it.world.session().ask()
  await it.world.pass(5)
  expect(it.sent).toEqual([])
  it.calls.tell(card.key, 'clicked')
  await it.world.pass(50)
  expect([it.sent, card.view.status]).toEqual([[], 'waking'])
})

test('a card leaves a model that is slow between two calls alone, until its turn is in doubt', async () => {
  const it = await setUp()
  it.card().switch(true)
  await it.chat.hold(it.chat.wait('wake'))
  const request = await it.world.session().ask()
  await it.world.pass(55)
  expect([it.sent, it.notices, it.brain().state]).toEqual([[], [], 'silent'])
  await it.world.pass(45)
  expect([it.sent.length, it.notices]).toEqual([1, []])
  expect(request.event().message).toContain('on its way')
})

test('the switch and a wake on its way outlast a restart, and a new binding key ends the card', async () => {
  const it = await setUp()
  const first = it.card()
  first.switch(true)
  await it.world.session().ask()
  await it.world.pass(12)
  first.close()
  await it.restart()
  const card = it.card(first.key)
  await it.world.pass(40)
  expect([it.sent.length, card.view.awake]).toEqual([1, true])
  await it.world.pass(30)
  expect(it.sent).toHaveLength(2)

  expect(it.calls.switch('no key', true).view).toBeNull()
  it.world.settings.routes[0].bindingKey = 'another-binding-key-than-before'
  expect(it.calls.switch(card.key, true).view).toBeNull()
})

test('a chat with a card and two browsers gets one wake at a time, each channel in turn, under one hourly limit', async () => {
  const it = await setUp({ wake: { maxPerHour: 2 } })
  const card = it.card()
  card.switch(true)
  const tabs = [it.tab('one'), it.tab('two')]
  const wakes = () => [it.sent.length, tabs[0].orders() + tabs[1].orders()]
  await it.world.pass(20)
  await it.world.session().ask()
  await it.world.pass(55)
  expect(wakes()).toEqual([1, 0])
  await it.world.pass(10)
  expect(wakes()).toEqual([1, 1])
  await it.world.pass(600)
  expect([...wakes(), card.view.status]).toEqual([1, 0, 'limited'])
})

test('a turn that one browser sees holds back the card and the other browser', async () => {
  const it = await setUp()
  it.card().switch(true)
  const [, idle] = [it.tab('one', 'running'), it.tab('two')]
  await it.world.session().ask()
  await it.world.pass(15)
  expect([it.sent, idle.orders()]).toEqual([[], 0])
})

test("DSH's notice names the real cause, and holds the link and the message when a person is needed", async () => {
  const it = await setUp()
  const tab = it.tab('one', 'draft')
  const request = await it.world.session().ask()
  const notice = () => it.world.pass(2).then(() => request.event().message)
  const byHand = `open https://chatgpt.com/c/abc-123 and send: “${wakeMessage()}”`
  const card = it.card()
  expect(await notice()).toMatch(/send or clear the draft/)
  expect(await notice()).toContain(byHand)
  expect(request.view().waiting.message).not.toContain(wakeMessage())

  card.close()
  await it.world.pass(20)
  tab.show({ page: 'closed' })
  expect(await notice()).toMatch(/Open its tab/)
  tab.disconnect()
  expect(await notice()).toContain(byHand)

  it.unreachable = 'The tunnel is down.'
  expect(await notice()).toMatch(/tunnel is down\. See `dsh-fusion status`\.$/)
})

test('from the moment that a Brain stalls, DSH hears that its chat will be woken', async () => {
  const it = await setUp()
  it.card().switch(true)
  const request = await it.world.session().ask()
  await it.chat.read(it.chat.wait('wake'))
  await it.world.pass(1)
  it.world.core.brains.endTurn(it.brain().id)
  expect(request.event().message).toMatch(/gone quiet.* A chat will be woken in a moment\.$/)
})

test('a card that is switched on and closed is no reason to keep quiet', async () => {
  const it = await setUp()
  const card = it.card()
  card.switch(true)
  await it.world.pass(1)
  card.close()
  await it.world.session().ask()
  await it.world.pass(30)
  expect([it.sent, it.notices]).toEqual([[], [expect.stringContaining('Its card is not open')]])
})

test.for(['before', 'after'])(
  'a chat that is bound to the wrong route %s its first turn is not woken',
  async (when) => {
    const it = await setUp()
    const { settings, clock } = it.world
    settings.routes.push({ ...settings.routes[0], id: 'other/high', modelId: 'other', bindingKey: 'another-key' })
    const show = (route, turn) => it.waker.report('one', [{ id: 'def', route, page: 'idle', turn }])
    it.waker.connect('one')
    const turn = { from: it.brain().turnStartedAt, to: clock.now() }
    show(when === 'before' ? 'other/high' : 'chatgpt/high', turn)
    await it.world.pass(1)
    show('other/high', when === 'before' ? turn : null)
    await it.world.pass(5)
    expect(it.waker.state.chats).toMatchObject([{ status: 'wrong_route' }])

    show('chatgpt/high', null)
    await it.world.pass(1)
    expect(it.waker.state.chats).toMatchObject([{ status: 'idle', brain: it.brain().id }])
  },
)
