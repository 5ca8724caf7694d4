import { expect, it } from 'vitest';
import { scoreWithJev } from '../../../../shared/review/findings/jev.ts';
import { claim, lane, review } from '../../../support/findings.ts';
import { reply, serve } from '../../../support/loopback.ts';

const KEY = 'planted-jev-key';

async function standIn(answer) {
  const { url, requests } = await serve(({ json }) => reply(...answer(json)));
  return { requests, apiKey: KEY, model: 'jev-latest', baseUrl: url };
}

const scoring = (score) => (body) => {
  const answers = Object.keys(body.questions).map((id) => [id, { type: 'noul', noul: score(id) }]);
  return [200, { model: 'jev-1.14.0', answers: Object.fromEntries(answers) }];
};
const failing = review([lane('a', [claim(), claim({ title: 'Missing await' })])]);
const passing = review([lane('a', [claim({ severity: 'medium' })])]);
const stale = review([lane('a', [claim()])], {
  facts: [claim({ title: 'Undoes merged work', line: 1, quote: undefined })],
});
const undecided = review([lane('a', [claim({ severity: 'low' })], { outcome: 'TIMEOUT' })]);

it.each([
  ['doubts every blocker', failing, () => 0.05, 'INCONCLUSIVE'],
  ['doubts one blocker of two', failing, (id) => (id.includes('_0_') ? 0.05 : 0.8), 'FAIL'],
  ['doubts everything beside a stale push', stale, () => 0, 'FAIL'],
  ['is sure that a lesser finding is serious', passing, () => 0.97, 'INCONCLUSIVE'],
  ['is sure only that it is real', passing, (id) => (id.endsWith('real') ? 0.97 : 0.5), 'PASS'],
  ['doubts the findings of an undecided review', undecided, () => 0, 'INCONCLUSIVE'],
])('when Jev %s', async (_name, result, score, verdict) => {
  expect(await scoreWithJev(result, await standIn(scoring(score)))).toMatchObject({ verdict, evaluator: 'jev-1.14.0' });
});

it.each([
  ['no answers', () => [200, { model: 'jev', answers: {} }]],
  ['an impossible probability', scoring(() => -7)],
  ['a refusal that echoes the key', () => [401, { detail: `Bad key ${KEY}` }]],
])('the verdict stands after %s', async (_name, answer) => {
  const result = await scoreWithJev(failing, await standIn(answer));
  expect(result).toEqual({ ...failing, evaluator: expect.stringContaining('verdict stands') });
  expect(result.evaluator).not.toContain(KEY);
});

it('sends many findings, with their code, in requests of a safe size', async () => {
  const claims = Array.from({ length: 60 }, (_, n) => claim({ title: `Defect ${n}`, detail: '語'.repeat(4000) }));
  const jev = await standIn(scoring(() => 0.5));

  const { findings } = await scoreWithJev(review([lane('a', claims)]), jev);

  expect(findings.map(({ scores }) => scores)).toEqual(Array(60).fill({ real: 0.5, serious: 0.5 }));
  expect(jev.requests[0]).toMatchObject({
    line: 'POST /v1/systemone',
    headers: { authorization: `Bearer ${KEY}` },
    json: { model: 'jev-latest' },
  });
  expect(jev.requests[0].json.state.finding_0.code).toContain('db.query');
  for (const { json } of jev.requests) expect(Buffer.byteLength(JSON.stringify(json))).toBeLessThan(41_000);
});
