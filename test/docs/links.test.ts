import { existsSync, globSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { PACKAGE_ROOT } from '../../src/base/package-info.ts'

const PAGES = globSync(['*.md', '{docs,skills,brain-prompts,browser-autowake}/**/*.md'], { cwd: PACKAGE_ROOT })

const prose = (path) => readFileSync(path, 'utf8').replace(/^ *```.*?^ *```/gms, '')

/** As GitHub makes them: a heading that repeats gets a number. */
function anchorsOf(path) {
  const slugs = [...prose(path).matchAll(/^#+ +(.+)/gm)].map(([, heading]) =>
    heading
      .trim()
      .toLowerCase()
      .replace(/\]\(.*?\)|[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  )
  return slugs.map((slug, index) => {
    const repeats = slugs.slice(0, index).filter((earlier) => earlier === slug).length
    return repeats ? `${slug}-${repeats}` : slug
  })
}

test('every relative link in the docs leads to a file, and to a heading in it', () => {
  const links = PAGES.flatMap((page) =>
    [...prose(join(PACKAGE_ROOT, page)).matchAll(/`[^`\n]*`|\]\((?![a-z]+:)([^)\s]+)/g)]
      .filter(([, target]) => target)
      .map(([, target]) => ({ page, target })),
  )
  const broken = links.filter(({ page, target }) => {
    const [file, anchor] = target.split('#').map(decodeURIComponent)
    const path = join(PACKAGE_ROOT, file ? join(dirname(page), file) : page)
    return !existsSync(path) || (anchor !== undefined && !anchorsOf(path).includes(anchor))
  })
  expect(links).toContainEqual({ page: 'README.md', target: 'docs/security.md' })
  expect(broken).toEqual([])
})
