import { readFileSync } from 'node:fs'

/** The doc comment of a member of the constant `name`, a list or an object with one member a line, in a file of `src`. */
export function commentsOf(file: string, name: string): (member: string) => string {
  const source = readFileSync(new URL(`../../src/${file}`, import.meta.url), 'utf8')
  const body = new RegExp(`^export const ${name} = .*?^[\\]}]`, 'ms').exec(source)?.[0] ?? ''
  const comments = new Map([...body.matchAll(/\/\*\* (.+) \*\/\s+'?(\w+)/g)].map(([, text, member]) => [member, text]))
  return (member) => {
    const text = comments.get(member)
    if (!text) throw new Error(`${member} of ${name} in src/${file} needs a doc comment of one line, for the docs.`)
    return text
  }
}
