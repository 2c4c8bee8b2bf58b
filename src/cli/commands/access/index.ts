import { Argument, type Command } from 'commander'

export function addAccessCommands(program: Command): void {
  const load = (): Promise<typeof import('./auth.ts')> => import('./auth.ts')
  const auth = program.command('auth').description('see and end access to /brain-mcp')
  auth
    .command('list')
    .description('list the OAuth grants, newest first')
    .option('--json', 'print JSON')
    .action(async (options) => (await load()).listGrants(options))
  auth
    .command('revoke')
    .description('end a grant, with its tokens and its held polls')
    .argument('[id]', 'an id from `auth list`')
    .option('--all', 'end every grant')
    .action(async (id, options) => (await load()).revokeGrants(id, options))
  auth
    .command('rotate')
    .description('replace the static token and the owner password; a new password ends every grant')
    .addArgument(new Argument('[secret]', 'only this one').choices(['token', 'password']))
    .action(async (secret) => (await load()).rotateSecrets(secret))
  auth
    .command('unlock')
    .description('let one login try its password after too many wrong ones')
    .argument('<code>', 'the code that the consent page shows')
    .action(async (code) => (await load()).unlockLogin(code))
}
