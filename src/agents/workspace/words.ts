// What the user is told of work on files: the notes of a result, and why an undo or an apply is refused.
import { catalog } from '../../contract/words/catalog.ts'
import { quoted } from '../../contract/words/failures.ts'
import { joinSentences, type Language } from '../../contract/words/language.ts'
import { whole } from '../../contract/words/numbers.ts'

const NAMED = 5

export function listed(paths: string[], language: Language = 'en'): string {
  const [named, more] = [paths.slice(0, NAMED), paths.length - NAMED]
  if (language === 'zh') return named.join('、') + (more > 0 ? ` 等 ${whole(paths.length)} 项` : '')
  return named.join(', ') + (more > 0 ? ` and ${more} more` : '')
}

export const NOTES = catalog({
  en: {
    addedUnknown: (cause: string) => `Which files it added is not known: ${cause}`,
    overwrote: "It changed lines that another agent's merge had just written. dsh_undo brings them back.",
    takenOut: (paths: string) => `A stash, a checkout or an edit took its work out of the folder again: ${paths}.`,
    lost: (paths: string) => `Removed, and in no checkpoint: ${paths}.`,
    onlyCopies: (paths: string) => `These may be the only copy of something, so an undo leaves them: ${paths}.`,
    unseen: (paths: string) => `Written outside the checkpoints, and so past undoing: ${paths}.`,
    shared: 'Another agent worked in this folder at the same time, so an unsure change may be listed for both.',
    unwitnessed: 'The folder was not watched to the end, so all that changed in it is unsure.',

    exposed:
      'No sandbox hid your folder from it, so its tests may have read your files through a stored path, as in a build folder or an editable install.',
    changedBeneath: (paths: string) =>
      `These changed in your folder while it worked, and its commands may have read either state: ${paths}.`,
    notMerged: (cause: string) => `At its end it could not be merged: ${cause}`,
    remakable: (paths: string) => `Installed and built files are not merged, and go with the copy: ${paths}.`,
    ignored: (paths: string) => `These ignored files are not merged, and stay in the copy: ${paths}.`,
    leftInGit: (isStash: boolean) =>
      `It left work ${isStash ? 'in a git stash' : 'on another git branch'} in the copy, which no merge takes. A follow-up can ask it to bring that back.`,

    checkpointFailed: (cause: string) => `What it changed is not known, since the checkpoint after it failed: ${cause}`,
    copyIsKept: 'Its copy is kept, and dsh_apply reads that again.',
    firstIsKept: 'The checkpoint before it is kept, and dsh_diff and dsh_undo try again.',
  },
  zh: {
    addedUnknown: (cause) => `无法得知它新增了哪些文件：${cause}`,
    overwrote: '它改动了另一个智能体刚刚合并进来的行。“撤销”可以恢复这些行。',
    takenOut: (paths) => `一次 \`git stash\`、\`git checkout\` 或编辑又把它的改动移出了文件夹：${paths}。`,
    lost: (paths) => `以下内容已被删除，且不在任何检查点中，撤销无法恢复：${paths}。`,
    onlyCopies: (paths) => `以下文件可能是唯一副本，撤销时会保留：${paths}。`,
    unseen: (paths) => `以下文件写在检查点之外，无法撤销：${paths}。`,
    shared: '另一个智能体同时在这个文件夹中工作，归属不确定的改动可能同时列在两者名下。',
    unwitnessed: '文件夹没有被监视到运行结束，其中所有改动的归属都不确定。',

    exposed:
      '没有沙箱对它隐藏你的文件夹，所以它的测试可能通过保存下来的路径（例如构建目录或可编辑安装）读到了你的文件。',
    changedBeneath: (paths) => `它工作期间，你文件夹中的以下内容发生了变化，它的命令可能读到新旧任一状态：${paths}。`,
    notMerged: (cause) => `运行结束时无法合并：${cause}`,
    remakable: (paths) => `安装和构建产生的文件不会合并，会随副本一起删除：${paths}。`,
    ignored: (paths) => `以下被忽略的文件不会合并，仍留在副本中：${paths}。`,
    leftInGit: (isStash) =>
      `它把一些工作留在了副本的${isStash ? ' `git stash` 中' : '另一个分支上'}，合并不会带上这些内容。可以用后续任务让它取回。`,

    checkpointFailed: (cause) => `运行之后的检查点失败了，无法得知它改了什么：${cause}`,
    copyIsKept: '它的副本已保留，“应用”时会重新读取。',
    firstIsKept: '运行之前的检查点已保留，查看改动或撤销时会再试一次。',
  },
})

/** The sentences of a note. One that does not apply is false or undefined. */
export type Sentences = (say: (typeof NOTES)['en'], language: Language) => (string | false | undefined)[]

/** A note as a run's work stores it: in English for the result, and translated for the dashboard. */
export function noted(sentences: Sentences): { note: string; noteTranslations: Record<string, string> } {
  const textIn = (language: Language): string =>
    joinSentences(
      sentences(NOTES[language], language).flatMap((sentence) => sentence || []),
      language,
    )
  return { note: textIn('en'), noteTranslations: { zh: textIn('zh') } }
}

export const REFUSALS = catalog({
  en: {
    tooManyFiles: (root: string, files: number) =>
      `${root} has over ${whole(files)} files that git does not ignore, which is too much for a checkpoint.`,
    tooManyBytes: (root: string, gigabytes: number) =>
      `${root} has over ${gigabytes} GB that git does not ignore, which is too much for a checkpoint.`,
    nameSmaller: 'Name a smaller folder, list the large ones in .gitignore, or use a read-only agent.',
    busy: (id: string) => `Agent ${id} is busy.`,
    waitForIt: 'Wait for it, or stop it with dsh_interrupt.',
    replaced: (root: string) => `${root} is another folder than the one in which the work began.`,
    moved: (root: string) => `${root} has been moved or removed.`,
    moveBack: 'Move it back, or name the folder to use with `into`.',
    branch: (name: string) => `branch ${name}`,
    commit: (id: string) => `commit ${id}`,
    noBranch: 'no branch',
    elsewhere: (own: string, root: string, now: string) => `The work belongs on ${own}, and ${root} is now on ${now}.`,
    switchBack: 'Switch back, or name the folder with `into` to use it as it is.',
    isLink: (root: string) => `${root} has become a link to another folder.`,
    notMounted: (copy: string, template: string) =>
      `${copy} has only what its agent changed, and could not be mounted over the other files in ${template}.`,
    mendLayers: 'Check that both folders exist, and that `bwrap` still runs.',
    changedMeanwhile: (path: string) => `${path} changed while it was being merged.`,
    tryAgain: 'Try again.',
    freed: (run: number) => `The checkpoints of run ${run} have been freed.`,
    howLongKept: 'docs/workspaces.md says how long they are kept. Its result still lists the files.',
  },
  zh: {
    tooManyFiles: (root, files) => `${quoted(root)} 中未被 git 忽略的文件超过 ${whole(files)} 个，无法建立检查点。`,
    tooManyBytes: (root, gigabytes) => `${quoted(root)} 中未被 git 忽略的内容超过 ${gigabytes} GB，无法建立检查点。`,
    nameSmaller: '请指定更小的文件夹、把大文件夹列入 `.gitignore`，或使用只读智能体。',
    busy: (id) => `智能体 ${id} 正在工作。`,
    waitForIt: '请等它结束，或中断它。',
    replaced: (root) => `${quoted(root)} 已不是这项工作开始时的那个文件夹。`,
    moved: (root) => `${quoted(root)} 已被移动或删除。`,
    moveBack: '请把它移回原处，或在命令行中用 `--into` 指定文件夹。',
    branch: (name) => `分支 ${quoted(name)}`,
    commit: (id) => `提交 ${quoted(id)}`,
    noBranch: '不属于任何分支的提交',
    elsewhere: (own, root, now) => `这项工作属于${own}，而 ${quoted(root)} 现在位于${now}。`,
    switchBack: '请切换回去，或在命令行中用 `--into` 指定该文件夹，按它的现状使用。',
    isLink: (root) => `${quoted(root)} 已变成指向其他文件夹的链接。`,
    notMounted: (copy, template) =>
      `${quoted(copy)} 中只有智能体改动过的文件，且无法挂载到 ${quoted(template)} 中的其余文件之上。`,
    mendLayers: '请确认这两个文件夹都存在，且 `bwrap` 仍能运行。',
    changedMeanwhile: (path) => `${quoted(path)} 在合并过程中被改动了。`,
    tryAgain: '请重试。',
    freed: (run) => `第 ${run} 次运行的检查点已被清理。`,
    howLongKept: '保留期限见 `docs/workspaces.md`。它的结果中仍列有这些文件。',
  },
})
