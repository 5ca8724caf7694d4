import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import manifest from '../../package.json' with { type: 'json' };
import type { Config } from '../config/load.ts';
import type { Flags } from '../flags.ts';
import { registerTools } from './tools.ts';
import { Work } from './work.ts';

const INSTRUCTIONS = `Hands coding tasks to the user's coding agent, and has code reviewed by independent lanes.
Starting returns an id: pass it to wait until done is true, then to get_findings.
Only a person can approve a plan, release a hold, pass, dismiss, merge or revert. When needs_person is true, tell the user, even if the task has merged.`;

/** `jules-agent mcp`. Standard output is the protocol. Settings are read once, so an agent's edit cannot change them. */
export function serveMcp(config: Config, flags: Flags): void {
  const left = new AbortController();
  for (const event of ['end', 'close']) process.stdin.once(event, () => left.abort());
  const work = new Work(config, flags, left.signal);
  serveStdio(() => {
    const server = new McpServer({ name: manifest.name, version: manifest.version }, { instructions: INSTRUCTIONS });
    registerTools(server, work);
    return server;
  });
}
