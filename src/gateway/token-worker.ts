import { parentPort } from 'node:worker_threads'
import { countTokens, setMergeCacheSize } from 'gpt-tokenizer/encoding/o200k_base'

setMergeCacheSize(20_000)
// Source code may spell a special token, and is plain text all the same.
const asText = { disallowedSpecial: new Set<string>() }

parentPort?.on('message', (texts: string[]) => parentPort?.postMessage(texts.map((text) => countTokens(text, asText))))
