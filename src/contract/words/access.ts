import { catalog } from './catalog.ts'

/** Why no chat can call. */
export const ACCESS = catalog({
  en: {
    unreachable: 'ChatGPT cannot reach the daemon',
    tunnel: { starting: 'The tunnel is starting.', down: 'The tunnel is down.' },
    staleConnector: 'The public URL has changed, so the connector must be made again.',
    signedOut: 'The connector is signed out: connect it again in ChatGPT.',
  },
  zh: {
    unreachable: 'ChatGPT 连不上守护进程',
    tunnel: { starting: '隧道正在启动。', down: '隧道已断开。' },
    staleConnector: '公网地址已改变，需要重新创建连接器。',
    signedOut: '连接器已退出登录：请在 ChatGPT 中重新连接。',
  },
})
