/* The ways in which each vendor turns a tool away, as steps for the model's script. They imitate the vendors' replies. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const KEY = 'sk-made-up-0123456789';
const DELAY = 26 * 3600;
/** In seconds since 1970, for the vendors that name a time. The others name `DELAY`. */
export const RESET = Math.floor(Date.now() / 60_000) * 60 + DELAY;

const google = (code, status, message, details) => ({ status: code, error: { code, status, message, details } });
const RETRY_AFTER = { status: 429, headers: { 'retry-after': DELAY }, error: { message: 'Come back tomorrow' } };

export const USAGE_LIMIT = {
  claude: {
    status: 429,
    headers: {
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-reset': RESET,
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
    },
    error: { type: 'rate_limit_error', message: 'Limited' },
  },
  codex: { status: 429, error: { type: 'usage_limit_reached', plan_type: 'plus', resets_at: RESET } },
  gemini: google(429, 'RESOURCE_EXHAUSTED', 'Your quota will reset after 26h0m0s.', [
    {
      '@type': 'type.googleapis.com/google.rpc.ErrorInfo',
      reason: 'QUOTA_EXHAUSTED',
      domain: 'cloudcode-pa.googleapis.com',
    },
  ]),
  opencode: RETRY_AFTER,
  copilot: RETRY_AFTER,
};

export const badKey = (name) =>
  name === 'gemini'
    ? google(400, 'INVALID_ARGUMENT', 'API key not valid. Please pass a valid API key.')
    : { status: 401, error: { type: 'authentication_error', message: `Bad key ${KEY}` } };

export const OUTAGE = { status: 500, error: { code: 500, type: 'api_error', message: 'Broken' } };

/** Has claude or codex use a key, and give up at its first refusal. Returns the variables that it needs for that. */
export function makeImpatient(name, rig) {
  if (name === 'claude') return { CLAUDE_CODE_MAX_RETRIES: '0', ANTHROPIC_API_KEY: KEY };
  if (name !== 'codex') return {};
  const config = readFileSync(join(rig.home, '.codex/config.toml'), 'utf8');
  const more = 'env_key = "MOCK_KEY", request_max_retries = 0, stream_max_retries = 0, wire_api';
  rig.writeHome('.codex/config.toml', config.replace('wire_api', more));
  return { MOCK_KEY: KEY };
}

/** claude knows usage limits only with a plan's login. */
export const CLAUDE_PLAN = { ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: KEY };
