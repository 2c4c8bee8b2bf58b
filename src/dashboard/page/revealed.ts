const spell = (character: string): string =>
  `<U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}>`

/** Spells out the characters that would hide or reorder a line of code, a command or a name. */
export function revealed(line: string): string {
  return line.replace(/(?!\t)[\p{Bidi_Control}\p{Cc}\u200b\u2028\u2029]/gu, spell)
}
