import type { Command } from 'commander';
import type { KeyName } from '../../shared/base/keys.ts';
import { oneLine } from '../../shared/base/text.ts';
import type { Config } from '../config/load.ts';
import { Cancelled } from '../failures.ts';
import { agentFlag, examples, JSON_FLAG } from '../flags.ts';
import { printJson, terminal } from '../terminal.ts';

const STACK = ['--stack <name>', "the CloudFormation stack's name (default: JulesAgent)"] as const;

async function askForKey(name: KeyName): Promise<string> {
  const { password } = await import('@clack/prompts');
  const answer = await password({ message: `${name} (Enter alone skips it)`, output: process.stderr });
  if (typeof answer === 'symbol') throw new Cancelled();
  return answer ?? '';
}

export function registerAwsCommands(
  program: Command,
  getConfig: () => Config,
  getRepo: () => string | undefined,
): void {
  /** These commands also work outside any repository. */
  function repoIfAny(): string | undefined {
    try {
      return getRepo();
    } catch (error) {
      if (getConfig().values.repo) throw error;
      return undefined;
    }
  }

  program
    .command('deploy')
    .description('create or update the service in your AWS account')
    .argument('[cdk-args...]', 'passed to the CDK, after --: for example -- -c dashboard=true')
    .option(...STACK)
    .option('--synth', 'only print the template; needs no account')
    .addOption(JSON_FLAG)
    .addHelpText('after', examples('deploy', 'deploy -- -c dashboard=true'))
    .action(async (args: string[], flags: { stack?: string; synth?: boolean; json?: boolean }) => {
      const { deploy } = await import('./deploy.ts');
      await deploy(getConfig(), { ...flags, args });
    });

  program
    .command('setup')
    .description("store this machine's keys in the deployment, register the webhook and save its url")
    .argument('[repos...]', 'each OWNER/NAME that gets a webhook (default: this repository)')
    .option(...STACK)
    .addOption(JSON_FLAG)
    .addHelpText('after', examples('setup', 'setup acme/shop acme/site'))
    .action(async (named: string[], { stack, json }: { stack?: string; json?: boolean }) => {
      const { setup } = await import('./setup.ts');
      const repos = named.length > 0 ? named : [repoIfAny() ?? []].flat();
      await setup(getConfig(), { stack, json, repos, ask: terminal.interactive ? askForKey : undefined });
    });

  program
    .command('doctor')
    .description('try each credential, permission and connection, and say how to fix what fails')
    .addOption(agentFlag('the agent to check'))
    .option('--json', 'print the checks as JSON')
    .addHelpText('after', examples('doctor', 'doctor --agent codex --repo acme/shop --json'))
    .action(async ({ agent, json }: { agent?: string; json?: boolean }) => {
      const { doctor } = await import('./doctor.ts');
      const checks = await doctor(getConfig(), { repo: repoIfAny(), agent });
      if (json) printJson({ checks });
      else
        for (const { name, ok, detail, advice = [] } of checks) {
          terminal.say(`${ok ? 'ok  ' : 'FAIL'}  ${oneLine(`${name}: ${detail}`)}`);
          for (const line of advice) terminal.say(`note  ${oneLine(line)}`);
        }
      if (checks.some(({ ok }) => !ok)) process.exitCode = 1;
    });
}
