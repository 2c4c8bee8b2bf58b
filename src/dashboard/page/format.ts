const compactFormat = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 })

export function compact(value: number): string {
  return compactFormat.format(value)
}

export function whole(value: number): string {
  return value.toLocaleString('en')
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${whole(count)} ${count === 1 ? noun : nouns}`
}

export function bytes(value: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, value)) / 3))
  const scaled = value / 1000 ** power
  return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${['B', 'KB', 'MB', 'GB'][power]}`
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`
  return ms < 10_000 ? `${Number((ms / 1000).toFixed(1))} s` : age(ms)
}

/** In whole seconds or more, for times that are still running. */
export function age(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000))
  if (seconds < 60) return `${seconds} s`
  if (seconds < 600 && seconds % 60 > 0) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} days`
}

export function ago(at: number): string {
  const ms = Date.now() - at
  if (ms < 5000) return 'just now'
  return `${age(ms < 60_000 ? ms : ms - (ms % 60_000))} ago`
}

export function shortId(id: string): string {
  return id.slice(0, 8)
}
