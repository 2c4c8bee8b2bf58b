const TOOL = /\bdsh_(apply|close|diff|events|followup|interrupt|list|send|start|undo|wait)\b/g

/** The daemon's advice names its MCP tools. At a terminal, each of these is the command of the same name. */
export function withCommands(advice: string): string {
  return advice.replaceAll(TOOL, '`dsh-fusion agents $1`')
}
