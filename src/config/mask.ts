import { z } from 'zod'

/** What stands in place of a secret, wherever text is stored or sent. */
export const MASK = '[dsh-fusion secret]'

/** For a value in a config file. Anyone can guess a mask, and it shows that the real value was overwritten. */
export const unmaskedText = z.string().refine((value) => !value.includes(MASK), {
  error: `holds ${MASK}, the mask that a model is shown in place of a secret, so the real value was overwritten. Put it back, or set a new one`,
  abort: true,
})

/** For a secret, which has no spaces around it. */
export const unmaskedString = unmaskedText.trim()
