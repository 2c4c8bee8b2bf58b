// DSH's services as our plugins for agents reach them.

/** DSH's types change with its version and are no dependency of ours, so their shape is checked at run time. */
// biome-ignore lint/suspicious/noExplicitAny: see above
export type Untyped = any

/** For each service, the methods that a plugin calls. */
type Needs<Name extends string> = Record<Name, string[]>

export function lacking(ctx: Untyped, needs: Needs<string>): string[] {
  return Object.entries(needs).flatMap(([service, methods]) =>
    methods.filter((method) => !ctx.get(service)?.[method]).map((method) => `${service}.${method}`),
  )
}

/** Each is looked up at each use, since DSH replaces a service whose config changes. */
export function servicesOf<Name extends string>(ctx: Untyped, needs: Needs<Name>): Record<Name, Untyped> {
  const getters = Object.keys(needs).map((name) => [name, { get: () => ctx.get(name) }])
  return Object.create(Object.prototype, Object.fromEntries(getters))
}
