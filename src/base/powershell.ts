/** Windows PowerShell cannot load its own cmdlets from the module folders of a PowerShell 7 that we descend from. */
export function withoutModulePath(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => name.toLowerCase() !== 'psmodulepath'))
}
