import { catalog } from './catalog.ts'

/** ChatGPT's own labels are quoted in English in each language, as OpenAI's guides give them. */
export const CHATGPT_STEPS = catalog({
  en: {
    addServer:
      'In a browser, open https://chatgpt.com/plugins, press the plus button and choose "Add custom MCP server".',
    nameIt: (connection: string) => `Name it dsh-fusion. ${connection}`,
    connection: {
      oauth: 'Give the connector URL, and choose OAuth. Leave the client ID and secret empty.',
      tunnel: 'Choose "Tunnel" as the connection, pick your tunnel or paste its ID, and choose no authentication.',
      token: 'Choose no authentication: OAuth is off, so your tunnel has to add `staticToken` from config.json.',
    },
    create: 'Confirm "I understand and want to continue", and choose "Create as a plugin".',
    install: 'Install the plugin.',
    installAndConsent:
      'Install the plugin. On the consent page, check that it returns to chatgpt.com, and enter `ownerPassword` from config.json.',
    openChat: 'Open a new chat, and choose its model.',
    pickConnector: 'Type `@` and pick dsh-fusion from the list. Typing its name is not enough.',
    sendMessage: 'Paste the starting message and send it.',
    approve: 'When ChatGPT asks, approve the call, and have it remember your choice.',
    approvals:
      'A remembered approval holds for one chat, and ends when its page is reloaded; work then waits until you approve again. ' +
      'The lasting setting is "Allow all actions", under Settings, Plugins, dsh-fusion, Permissions. ' +
      "It is your choice, and OpenAI marks it as a higher risk: a chat can then send DSH actions without asking you, and only DSH's own sandbox and approvals check them.",
    refreshTools:
      'ChatGPT keeps the tool list that it first saw. After an upgrade of dsh-fusion, open https://chatgpt.com/plugins, choose dsh-fusion and "Refresh", and start a new chat.',
  },
  zh: {
    addServer: '在浏览器中打开 https://chatgpt.com/plugins，点加号按钮，选择“Add custom MCP server”。',
    nameIt: (connection) => `名称填 dsh-fusion。${connection}`,
    connection: {
      oauth: '填入连接器 URL，认证方式选 OAuth。客户端 ID 和密钥留空。',
      tunnel: '连接方式选“Tunnel”，选中你的隧道或粘贴它的 ID，认证方式选无需认证。',
      token: '认证方式选无需认证：OAuth 已关闭，所以要由你的隧道附上 `config.json` 中的 `staticToken`。',
    },
    create: '确认“I understand and want to continue”，再选择“Create as a plugin”。',
    install: '安装该插件。',
    installAndConsent:
      '安装该插件。在授权页上，确认返回地址是 chatgpt.com，再输入 `config.json` 中的 `ownerPassword`。',
    openChat: '新建一个对话，并选好模型。',
    pickConnector: '输入 `@`，从列表中选择 dsh-fusion。只打出名称是不够的。',
    sendMessage: '粘贴启动消息并发送。',
    approve: 'ChatGPT 询问时，批准这次调用，并让它记住你的选择。',
    approvals:
      '记住的批准只对一个对话有效，页面刷新后即失效；之后任务会一直等到你再次批准。' +
      '要长期生效，请在“Settings → Plugins → dsh-fusion → Permissions”中选择“Allow all actions”。' +
      '是否开启由你决定，OpenAI 将它标为较高风险：开启后，对话无需询问就能向 DSH 发送动作，只剩 DSH 自己的沙箱和审批把关。',
    refreshTools:
      'ChatGPT 会沿用它第一次看到的工具列表。升级 dsh-fusion 后，请打开 https://chatgpt.com/plugins，选择 dsh-fusion，点“Refresh”，再新建一个对话。',
  },
})
