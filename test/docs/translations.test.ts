import { globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { PACKAGE_ROOT } from '../../src/base/package-info.ts'

const BLOCK = /^ *```.*?^ *```/gms

/** What a translation leaves as it is. Of the text in a block, only a shell's comments are translated. */
function skeletonOf(page) {
  const text = readFileSync(join(PACKAGE_ROOT, page), 'utf8')
  const prose = text.replace(BLOCK, '')
  return {
    headings: prose.match(/^#+(?= )/gm),
    blocks: (text.match(BLOCK) ?? []).map((block) => (/^ *```sh/.test(block) ? block.replace(/ +# .*/g, '') : block)),
    commands: [...new Set(prose.match(/(?<=`)(dsh-fusion|dsh|npm|npx) [^`]+(?=`)/g))].sort(),
  }
}

test.each(['README.md', ...globSync('docs/guides/*.md', { cwd: PACKAGE_ROOT }).filter((page) => !/\.zh\./.test(page))])(
  'the Chinese %s has the same headings, examples and commands',
  (page) => {
    const original = skeletonOf(page)
    expect(original.blocks).not.toEqual([])
    expect(skeletonOf(page.replace(/\.md$/, '.zh.md'))).toEqual(original)
  },
)
