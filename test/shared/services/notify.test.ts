import { expect, test } from 'vitest';
import { notify } from '../../../shared/services/notify.ts';
import { failureOf, reply, serve } from '../../support/loopback.ts';

test('a notification mentions nobody', async () => {
  const { url, requests } = await serve(() => reply(200, 'ok'));
  await notify(url, '<!channel> & @here');
  expect(requests.map(({ json }) => json)).toEqual([{ text: '&lt;!channel&gt; &amp; @\u200bhere' }]);
});

test('a failed notification is not repeated and does not show its URL', async () => {
  const { url, requests } = await serve((_, n) => reply(n === 1 ? 404 : 500, { message: 'no hook /T0KEN' }));
  for (const target of [`${url}/T0KEN`, `${url}/T0KEN`, 'T0KEN']) {
    expect((await failureOf(notify(target, 'hello'))).message).toMatch(/^The notification webhook (?!.*T0KEN)/);
  }
  expect(requests).toHaveLength(2);
});
