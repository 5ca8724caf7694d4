import type { Advisor } from '../../advisor/advisor.ts';
import type { Refusal } from '../../agents/usage/blocks.ts';
import { isPermanent, ServiceError } from '../../base/errors.ts';
import { SECOND } from '../../base/time.ts';
import { REPORT } from './advisor-report.ts';
import type { Turn } from './exchanges.ts';

/** With `refusal`, the model was not to be had, and the turn counts for nothing. */
export type ModelTurn = Turn & { refusal?: Refusal };

/** Asks once for a lane's report. */
export async function askModel(model: Advisor, prompt: string, signal?: AbortSignal): Promise<ModelTurn> {
  try {
    return { answer: await model.ask({ ...REPORT, prompt, signal }) };
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    const { status, retryAfterSeconds } = error.details;
    // A 404 is a wrong `model` or `model_base_url`, and says nothing about this change.
    if (isPermanent(error) && status !== 404) return { failure: error.message };
    const cause = error.needsPerson ? 'machine' : error.failure === 'rate_limit' ? 'limit' : 'outage';
    const resets_at = retryAfterSeconds ? Date.now() + retryAfterSeconds * SECOND : undefined;
    return { refusal: { cause, reason: error.message, resets_at } };
  }
}
