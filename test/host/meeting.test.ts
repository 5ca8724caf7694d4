import { expect, test } from 'vitest';
import { meet } from '../../local/meeting.ts';
import { Settings } from '../../shared/settings.ts';

const keys = { jules_api_key: 'j', github_token: 'g' };
const profile = (given) => ({ version: '1.0.0', keys, ...given, settings: Settings.parse(given.settings ?? {}) });
const elsewhere = { base_url: 'http://127.0.0.1:1' };
const slower = { poll_seconds: 60 };

test.each([
  ['the same profile', {}, {}, 'use', 'use', []],
  ['no keys', {}, { keys: {} }, 'use', 'use', []],
  ['no keys and no settings', { settings: elsewhere }, { keys: {} }, 'use', 'use', []],
  ['no keys and another endpoint', {}, { keys: {}, settings: elsewhere }, 'restart', 'refuse', ['base_url']],
  ['fewer keys', {}, { keys: { github_token: 'g' } }, 'use', 'use', []],
  ['more keys', {}, { keys: { ...keys, openai_api_key: 'o' } }, 'use', 'use', []],
  ['another key', {}, { keys: { github_token: 'other' } }, 'restart', 'refuse', ['github_token']],
  ['another endpoint', { settings: elsewhere }, {}, 'restart', 'refuse', ['base_url']],
  ['another version', {}, { version: '1.1.0' }, 'restart', 'refuse', ['version']],
  ['another pace', {}, { settings: slower }, 'restart', 'use', ['poll_seconds']],
  ['another pace and no keys', {}, { keys: {}, settings: slower }, 'use', 'use', ['poll_seconds']],
  [
    'keys and an endpoint that the host lacks',
    { keys: {} },
    { settings: elsewhere },
    'restart',
    'restart',
    ['base_url'],
  ],
])('a caller with %s', async (_, host, caller, whenIdle, whenBusy, differences) => {
  const meeting = ({ background, busy }) => meet({ ...profile(host), background }, profile(caller), async () => busy);
  expect(await meeting({ background: true, busy: false })).toEqual({ outcome: whenIdle, differences });
  expect(await meeting({ background: true, busy: true })).toEqual({ outcome: whenBusy, differences });
  expect((await meeting({ background: false, busy: false })).outcome).not.toBe('restart');
});
