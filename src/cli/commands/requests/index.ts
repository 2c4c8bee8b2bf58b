import { type Command, Option } from 'commander'

export function addRequestCommands(program: Command): void {
  program
    .command('prompt')
    .description("print a Brain's starting message, with the route's binding key")
    .argument('[route]', 'model, or model/effort; the first route if left out')
    .option('--wake', 'print the message that wakes a resting chat instead')
    .action(async (route, options) => (await import('./prompt.ts')).printPrompt(route, options))

  const load = (): Promise<typeof import('./requests.ts')> => import('./requests.ts')
  const requests = program.command('requests').description('look at, cancel and delete journaled requests')
  requests
    .command('list')
    .description('list requests, newest first')
    .option('--limit <count>', 'how many', '20')
    .option('--route <route>', 'only this model/effort')
    .addOption(
      new Option('--state <state>', 'only this state').choices(['queued', 'claimed', 'decided', 'failed', 'cancelled']),
    )
    .option('--json', 'print JSON')
    .action(async (options) => (await load()).listRequests(options))
  requests
    .command('show')
    .description("show a request's outcome and timeline")
    .argument('<id>', 'its id, or the start of it')
    .option('--snapshot', 'print its text too, which holds source code')
    .option('--json', 'print JSON')
    .action(async (id, options) => (await load()).showRequest(id, options))
  requests
    .command('cancel')
    .description('cancel an open request')
    .argument('<id>', 'its id, or the start of it')
    .action(async (id) => (await load()).cancelRequest(id))
  requests
    .command('purge')
    .description('delete every ended request, with its snapshot')
    .action(async () => (await load()).purgeRequests())
}
