import { z } from 'zod';
import { JOB_KINDS } from '../../../shared/agents/protocol.ts';

/** The one line of JSON that the program sends. */
export const Greeting = z.object({
  secret: z.string(),
  prompt: z.string(),
  cwd: z.string(),
  pid: z.int(),
  env: z.object({ JULES_AGENT_JOB: z.enum(JOB_KINDS) }).catchall(z.string()),
});
export type Greeting = z.infer<typeof Greeting>;

/** Each line that it is sent in return. */
export type Order = { stdout: string } | { stderr: string } | { exit: number };

/** It is CommonJS over a bare socket, which is the quickest that Node starts. Without an `exit` it fails. */
export const programText = (port: number, secret: string) => `process.exitCode = 1;
const prompt = require('node:fs').readFileSync(0, 'utf8');
const socket = require('node:net').connect({ port: ${port}, host: '127.0.0.1', noDelay: true });
const { pid, env } = process;
socket.write(JSON.stringify({ secret: '${secret}', prompt, cwd: process.cwd(), pid, env }) + '\\n');
socket.on('error', (error) => console.error('The simulated agent cannot reach its sandbox: ' + error.code));
let rest = '';
socket.setEncoding('utf8').on('data', (text) => {
  const lines = (rest + text).split('\\n');
  rest = lines.pop();
  for (const { stdout, stderr, exit } of lines.map((line) => JSON.parse(line))) {
    if (stdout) process.stdout.write(stdout);
    if (stderr) process.stderr.write(stderr);
    if (exit !== undefined) process.exitCode = exit;
  }
});
`;
