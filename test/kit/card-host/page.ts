/// <reference lib="dom" />
// Runs in Chromium: a host of MCP Apps made of the official AppBridge, with each card in a sandboxed frame.
import { AppBridge, PostMessageTransport } from '@modelcontextprotocol/ext-apps/app-bridge'
import type { CallToolResult } from '@modelcontextprotocol/server'
import type { CardHostChat } from './chat.ts'

declare function savedCards(): Promise<CardHostChat['cards']>
declare function callTool(params: object): Promise<CallToolResult>
declare function say(text: string, isActive: boolean): Promise<{ isError?: boolean }>

/** What a host allows a card that declares no domains. */
const POLICY = `<meta http-equiv="content-security-policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">`

const bridges: AppBridge[] = []

async function draw({ html, input, result }: CardHostChat['cards'][number]): Promise<void> {
  const frame = Object.assign(document.createElement('iframe'), { sandbox: 'allow-scripts', width: 640 })
  document.body.append(frame)
  const inside = frame.contentWindow as Window
  const bridge = new AppBridge(null, { name: 'stand-in', version: '1' }, { serverTools: {}, message: { text: {} } })
  bridge.oncalltool = (params) => callTool(params)
  bridge.onmessage = ({ content: [block] }) =>
    say(block?.type === 'text' ? block.text : '', navigator.userActivation.isActive)
  bridge.onsizechange = ({ height }) => Object.assign(frame, { height })
  bridge.oninitialized = () => bridge.sendToolInput({ arguments: input }).then(() => bridge.sendToolResult(result))
  await bridge.connect(new PostMessageTransport(inside, inside))
  frame.srcdoc = html.replace('<style>', `${POLICY}<style>`)
  bridges.push(bridge)
}

Object.assign(globalThis, {
  setTheme(theme: 'light' | 'dark'): void {
    for (const bridge of bridges) bridge.setHostContext({ theme })
  },
})

void savedCards().then((cards) => Promise.all(cards.map(draw)))
