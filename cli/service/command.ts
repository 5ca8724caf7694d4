import { type Command, Option } from 'commander';
import { variablesFor } from '../../local/sharing.ts';
import type { Config } from '../config/load.ts';
import { examples, parsePort } from '../flags.ts';
import { printJson, terminal } from '../terminal.ts';

interface Flags {
  stop?: boolean;
  status?: boolean;
  json?: boolean;
  webhookPort?: number;
}

const HOW_TO_KEEP_STOPPED =
  'The next command, even `status`, starts a host that resumes the work. To hold the work: jules-agent pause';

export function registerServeCommand(program: Command, getConfig: () => Config): void {
  program
    .command('serve')
    .description('run the embedded host in the foreground, stop it, or ask after it')
    .addOption(
      new Option('--stop', "stop the host; its work resumes with the next one, under this shell's keys").conflicts(
        'status',
      ),
    )
    .option('--status', 'say whether a host is running')
    .option('--json', 'print the result of --status or --stop as JSON')
    .addOption(
      new Option('--webhook-port <port>', 'also take GitHub webhooks on this port of 127.0.0.1')
        .argParser(parsePort)
        .conflicts(['stop', 'status']),
    )
    .addHelpText('after', examples('serve', 'serve --status --json', 'serve --stop'))
    .action(async (flags: Flags) => {
      const { hostStatus, serve, stopHost } = await import('./serve.ts');
      const config = getConfig();
      const print = (result: object, text: string) => (flags.json ? printJson(result) : terminal.say(text));
      const none = `No host is running on ${config.home}.`;
      if (flags.stop) {
        const stopped = await stopHost(config);
        const { takeOverWork } = await import('../../local/ownership.ts');
        const changed = takeOverWork(config.home, { ...config, variables: variablesFor(config.settings) }).join(', ');
        if (changed)
          terminal.note(`Unfinished work resumes with this shell's keys and settings, which differ in ${changed}.`);
        print({ stopped }, stopped ? 'Stopped the host.' : none);
        if (!flags.json) terminal.note(HOW_TO_KEEP_STOPPED);
      } else if (flags.status) {
        const host = await hostStatus(config);
        print(
          host,
          host.running
            ? `The host (pid ${host.pid}) is ${host.active ? 'busy' : 'idle'}. Its log is ${host.log}.`
            : none,
        );
      } else {
        await serve(config, flags);
      }
    });
}
