import { createContext } from 'preact'
import { useContext } from 'preact/hooks'

/** Whether what is drawn holds now. The wake extension's popup, which draws nothing old, leaves it at that. */
export const IsLive = createContext(true)

export function useIsLive(): boolean {
  return useContext(IsLive)
}
