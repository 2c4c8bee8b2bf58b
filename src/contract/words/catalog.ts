import type { Language } from './language.ts'

type Word = string | ((...values: never[]) => string) | Word[] | Words
interface Words {
  [key: string]: Word
}

/** The words of one view. The English sets their shape, so a translation that lacks a key does not compile. */
export function catalog<Shape extends Words>(
  words: { en: Shape } & Record<Exclude<Language, 'en'>, NoInfer<Shape>>,
): Record<Language, Shape> {
  return words
}
