import { hashLink } from '../contract/snapshot.ts'

/*
 * DSH names a block by the hash of its real text, but the journal holds it masked, and routes mask differently.
 * So the key of a block or a link is its hash with an ending that says how it was masked, and a route finds only its
 * own kind. Keys of 0.1.0 have no ending, so no new request is built on text that was stored unmasked.
 */
const ENDINGS = { masked: '.m', open: '.o' }

export function hashOf(key: string): string {
  return key.split('.', 1)[0] as string
}

export function blockKey(hash: string, { maskCredentials }: { maskCredentials: boolean }): string {
  return hash + (maskCredentials ? ENDINGS.masked : ENDINGS.open)
}

/** The key of the link that DSH computes from the same two hashes. */
export function linkKey(parent: string | null, block: string): string {
  return hashLink(parent && hashOf(parent), hashOf(block)) + block.slice(hashOf(block).length)
}

export function hidesCredentials(key: string): boolean {
  return key.endsWith(ENDINGS.masked)
}
