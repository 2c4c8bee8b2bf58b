import { claudeCode } from './claude.ts'
import { codex } from './codex/index.ts'
import { dshPlugin } from './dsh-plugin/index.ts'
import { tailscaleFunnel } from './funnel.ts'
import type { Integration } from './integration.ts'
import { loginService } from './service/service.ts'

/** What `setup`, `doctor` and `uninstall` walk, in this order. */
export const INTEGRATIONS: Integration[] = [dshPlugin, loginService, codex, claudeCode, tailscaleFunnel]
