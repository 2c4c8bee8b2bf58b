import { TAGS } from '../../contract/words/language.ts'
import { UNITS } from '../words/units.ts'
import { language } from './language.ts'

export { bytes, compact, whole } from '../../contract/words/numbers.ts'

const units = UNITS[language]

export function duration(ms: number): string {
  if (ms < 1000) return units.milliseconds(Math.max(0, Math.round(ms)))
  return ms < 10_000 ? units.seconds(Number((ms / 1000).toFixed(1))) : age(ms)
}

/** In whole seconds or more, for times that are still running. */
export function age(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000))
  const minutes = Math.floor(seconds / 60)
  if (seconds < 60) return units.seconds(seconds)
  if (seconds < 600 && seconds % 60 > 0) return units.minutesAndSeconds(minutes, seconds % 60)
  if (seconds < 7200) return units.minutes(minutes)
  return seconds < 172_800 ? units.hours(Math.floor(seconds / 3600)) : units.days(Math.floor(seconds / 86_400))
}

export function ago(at: number, now: number): string {
  const ms = now - at
  return ms < 5000 ? units.justNow : units.ago(age(ms < 60_000 ? ms : ms - (ms % 60_000)))
}

/** Users of every other language get the English page too, so its dates follow the browser's locale. */
const locale = language === 'en' ? undefined : TAGS[language]

export function dateTime(at: number): string {
  return new Date(at).toLocaleString(locale)
}

/** The time of day, or for another day than that of `now` the date. */
export function moment(at: number, now: number): string {
  const date = new Date(at)
  const isSameDay = date.toDateString() === new Date(now).toDateString()
  return isSameDay ? date.toLocaleTimeString(locale, { timeStyle: 'short' }) : date.toLocaleDateString(locale)
}

export function shortId(id: string): string {
  return id.slice(0, 8)
}
