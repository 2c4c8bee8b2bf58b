import { Readable } from 'node:stream'
import { FusionError } from '../base/errors.ts'
import { jsonLines } from '../base/lines.ts'
import { LIMITS } from '../config/limits.ts'
import { type Upload, uploadSchema } from '../contract/request.ts'
import type { BlockParts } from './intake.ts'

/** A part may be one block, and one block the whole snapshot. */
const LINE_LENGTH = LIMITS.snapshotBytes + Math.ceil(LIMITS.snapshotImageBytes / 3) * 4

export const callerLeft = (): FusionError => new FusionError('cancelled', 'The caller left during its upload.')

async function* valuesOf(body: Readable): AsyncGenerator<unknown> {
  try {
    for await (const line of jsonLines(body, LINE_LENGTH)) yield JSON.parse(line)
  } catch (error) {
    if (error instanceof SyntaxError) throw new FusionError('bad_request', 'A line of the upload is not JSON.')
    throw error instanceof FusionError ? error : callerLeft()
  }
}

async function* partsOf(values: AsyncIterable<unknown>): BlockParts {
  for await (const value of values) yield uploadSchema.shape.blocks.parse(value)
}

/** The body is an upload, or a stream with the upload on its first line and further blocks on each of the others. */
export async function readUpload<Result>(
  body: unknown,
  use: (upload: Upload, parts?: BlockParts) => Promise<Result>,
): Promise<Result> {
  if (!(body instanceof Readable)) return use(uploadSchema.parse(body))
  const values = valuesOf(body)
  try {
    return await use(uploadSchema.parse((await values.next()).value), partsOf(values))
  } finally {
    // What was not needed is read and dropped, so that the caller is not left writing.
    await values.return(undefined)
    body.resume()
  }
}
