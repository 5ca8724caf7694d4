import { noul, TypeSafeClient } from '@typesafe-ai/sdk';
import pMap from 'p-map';
import { z } from 'zod';
import { inBatches } from '../../base/batches.ts';
import { timeLeft } from '../../base/deadline.ts';
import { messageOf } from '../../base/errors.ts';
import { redact } from '../../base/keys.ts';
import { cut, oneLine } from '../../base/text.ts';
import { type Finding, isBlocking, isFact, type ReviewResult } from './result.ts';
import { listFindings } from './verdict.ts';

/** Jev is TypeSafe's model, which answers a yes-or-no question with a probability. It runs only where its key is set. */

interface Jev {
  apiKey: string;
  model: string;
  baseUrl?: string;
}

const DOUBT = 0.2;
const SURE = 0.9;
const MOST_SCORED = 200;
const DEADLINE_MS = 45_000;
/** Requests should stay under 28,000 tokens, and dense code can take a token for every two bytes. */
const BATCH_BYTES = 40_000;
const QUESTION_BYTES = 400;

/** The SDK validates nothing: it resolves on a missing answer, and on a probability of 7. */
const Reply = z.object({
  model: z.string(),
  answers: z.record(z.string(), z.object({ noul: z.number().min(0).max(1) })),
});

/** Asks Jev whether each finding is real, and whether it is serious. It can only send the review to a person. If Jev fails, the verdict stands. */
export async function scoreWithJev(result: ReviewResult, jev: Jev): Promise<ReviewResult> {
  const candidates = result.findings.filter(needsScore).slice(0, MOST_SCORED);
  if (candidates.length === 0) return result;
  try {
    const { apiKey, baseUrl, model } = jev;
    const client = new TypeSafeClient({ apiKey, baseURL: baseUrl, defaultModel: model, logLevel: 'off' });
    const signal = AbortSignal.timeout(Math.min(DEADLINE_MS, timeLeft()));
    const batches = inBatches(candidates, bytesToAsk, BATCH_BYTES);
    const replies = await pMap(batches, (batch) => ask(client, batch, signal), { concurrency: 4 });
    const scored = new Map(replies.flatMap((reply) => reply.scored).map((finding) => [finding.id, finding]));
    const findings = result.findings.map((finding) => scored.get(finding.id) ?? finding);
    return applyScores({ ...result, findings, evaluator: fitToShow(replies[0]?.model ?? model, jev) });
  } catch (error) {
    return { ...result, evaluator: fitToShow(`Jev gave no scores, so the verdict stands: ${messageOf(error)}`, jev) };
  }
}

function applyScores(result: ReviewResult): ReviewResult {
  const toPerson = (reason: string): ReviewResult => ({
    ...result,
    verdict: 'INCONCLUSIVE',
    reasons: [reason, ...result.reasons],
  });
  const blockers = result.findings.filter((finding) => finding.blocks);
  if (result.verdict === 'FAIL' && blockers.every(({ scores }) => scores && scores.real <= DOUBT)) {
    return toPerson('Jev doubts every blocking finding. Check each, and dismiss it if it is wrong.');
  }
  const serious = result.findings.filter(({ scores }) => scores && scores.real >= SURE && scores.serious >= SURE);
  if (result.verdict === 'PASS' && serious.length > 0) {
    return toPerson(`Jev is sure that a lesser finding is serious: ${listFindings(serious)}. Fix or dismiss each.`);
  }
  return result;
}

const needsScore = (finding: Finding) =>
  (finding.blocks || !isBlocking(finding)) && finding.code && !finding.dismissed && !isFact(finding);

/** The severity is left out, so that Jev forms its own view. */
const describeForJev = ({ file, title, detail = '', code = '' }: Finding) => ({
  file,
  claim: title,
  detail: cut(detail, 1500),
  code,
});

const bytesToAsk = (finding: Finding) => Buffer.byteLength(JSON.stringify(describeForJev(finding))) + QUESTION_BYTES;

async function ask(client: TypeSafeClient, batch: Finding[], signal: AbortSignal) {
  const state = Object.fromEntries(batch.map((finding, n) => [`finding_${n}`, describeForJev(finding)]));
  // The model never sees a question's id, so each question names its part of the state.
  const questions = Object.keys(state).flatMap((key) => [
    [`${key}_real`, noul(`Does ${key}.code really have the defect that ${key}.claim describes?`)] as const,
    [
      `${key}_serious`,
      noul(`Would the defect in ${key} cause wrong results, data loss, an outage or a security breach?`),
    ] as const,
  ]);
  const reply = Reply.safeParse(
    await client.systemOne({ state, questions: Object.fromEntries(questions) }, { signal }),
  );
  if (!reply.success) throw new Error('its reply does not hold probabilities.');
  const answer = (id: string) => {
    const probability = reply.data.answers[id]?.noul;
    if (probability === undefined) throw new Error('it left a question unanswered.');
    return probability;
  };
  const scored = batch.map((finding, n) => ({
    ...finding,
    scores: { real: answer(`finding_${n}_real`), serious: answer(`finding_${n}_serious`) },
  }));
  return { model: reply.data.model, scored };
}

const fitToShow = (text: string, { apiKey }: Jev) => cut(oneLine(redact(text, { typesafe_api_key: apiKey })), 300);
