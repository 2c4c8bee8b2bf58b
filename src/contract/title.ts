const WORDS = 8
/** For scripts without spaces. DSH trims a title to its own limit too. */
const CHARACTERS = 60

/** The opening words of a prompt, which are its session's title. */
export function openingOf(prompt: string): string {
  const [line = ''] = prompt.trim().split('\n', 1)
  return Array.from(line.split(/\s+/, WORDS).join(' ')).slice(0, CHARACTERS).join('').trim()
}
