import { z } from 'zod';
import type { GeneralBackend } from './names.ts';

interface Call {
  schema: string;
  schemaFile: string;
  /** Read in place of standard output, if the tool writes it. */
  answerFile: string;
  geminiSkipTrust?: boolean;
}

interface Backend {
  args(call: Call): string[];
  /** The tool enforces the schema, so the prompt need not hold it. */
  takesSchema?: true;
  env?(inherited: NodeJS.ProcessEnv): NodeJS.ProcessEnv;
  /** Takes the answer out of the tool's own envelope. */
  unwrap?(document: unknown): unknown;
}

const ClaudeResult = z.union([
  z.object({ structured_output: z.looseObject({}) }).transform((envelope) => envelope.structured_output),
  z.object({ result: z.string() }).transform((envelope) => envelope.result),
]);

/** Every tool reads its prompt from standard input, because Linux refuses an argument over 128 KB. */
export const TABLE: Record<GeneralBackend, Backend> = {
  // openai/codex, codex-rs/exec/src/cli.rs
  codex: {
    takesSchema: true,
    args: ({ schemaFile, answerFile }) => [
      ...['exec', '--ephemeral', '--sandbox', 'read-only', '--skip-git-repo-check'],
      ...['--output-schema', schemaFile, '--output-last-message', answerFile, '-'],
    ],
  },
  // Claude Code's CLI reference. `-p` skips the trust dialog, so a repository's hooks and MCP servers are left out.
  claude: {
    takesSchema: true,
    args: ({ schema }) => [
      ...['-p', '--tools', 'Read,Grep,Glob', '--setting-sources', 'user', '--strict-mcp-config'],
      ...['--json-schema', schema, '--output-format', 'json'],
    ],
    unwrap: (document) => ClaudeResult.safeParse(document).data,
  },
  // geminicli.com/docs/cli/headless. With nobody to ask, `default` approves no edit, whereas `plan` goes on to implement.
  gemini: {
    args: ({ geminiSkipTrust }) => ['--approval-mode', 'default', ...(geminiSkipTrust ? ['--skip-trust'] : [])],
  },
  // opencode.ai/v1/docs/permissions, and config/config.ts in its source. The plan agent by itself still has a shell.
  opencode: {
    args: () => ['run', '--format', 'default', '--agent', 'plan'],
    env: () => ({ OPENCODE_PERMISSION: JSON.stringify({ edit: 'deny', bash: 'deny' }) }),
  },
  // docs.github.com/en/copilot/how-tos/copilot-cli/automate-copilot-cli/run-cli-programmatically: `-p` ignores a pipe.
  copilot: {
    args: () => ['-s', '--no-ask-user', '--deny-tool=write', '--deny-tool=shell', '--disable-builtin-mcps'],
    // It signs in with the first of these that is set, so it gets ours only when it has none of its own.
    env: (env) => ({ COPILOT_GITHUB_TOKEN: env.COPILOT_GITHUB_TOKEN || env.GH_TOKEN || env.GITHUB_TOKEN }),
  },
  // cline/cline, apps/cli/README.md: it approves every tool by default, and with no terminal denies what needs approval.
  cline: { args: () => ['--plan', '--auto-approve', 'false'] },
};
