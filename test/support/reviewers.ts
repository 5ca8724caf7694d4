import { commitAskedAbout } from '../../local/sandbox/report.ts';
import { agentWorld } from './agent-world.ts';
import { serve } from './loopback.ts';
import { anthropicSays } from './model-replies.ts';
import { withReviews } from './reviewing.ts';

export const MODEL_ID = 'anthropic:claude-sonnet-4-5';
export const REFUSAL = 'I cannot help with a security review of this code.';

/** A model's API. `model.answer(prompt, nth)` gives the fields of a report, or a `reply`. */
export async function scriptedModel() {
  const model = { answer: () => ({}), prompts: [] };
  const { url } = await serve(({ json }) => {
    const prompt = json.messages[0].content[0].text;
    const answer = model.answer(prompt, model.prompts.push(prompt));
    return typeof answer === 'function' ? answer : modelReport(prompt, answer);
  });
  return Object.assign(model, { settings: { model: MODEL_ID, model_base_url: url } });
}

export const modelReport = (prompt, fields) =>
  anthropicSays(JSON.stringify({ commit: commitAskedAbout(prompt), verdict: 'approve', findings: [], ...fields }));

/** A world with a model, and the agents `ann` and `bob`, whose reviews follow `world.as.NAME`. `missing` is not installed. */
export async function reviewersWorld({ settings, keys, ...options } = {}) {
  const model = await scriptedModel();
  const world = await agentWorld({ secondMs: 5, keys: { anthropic_api_key: 'a-model-key', ...keys }, ...options });
  const { command } = world.settings.agents.simulated;
  const named = (name) => ({ command: ['env', `WHO=${name}`, ...command] });
  const agents = { ann: named('ann'), bob: named('bob'), missing: { command: ['no-such-program'] } };
  await world.stopHost();
  // Polls come every second. The clock is the real one, so a back-off of one poll outlasts a test until it skips.
  Object.assign(world.settings, model.settings, { agent: 'ann', agents, poll_seconds: 200 }, settings);
  await world.startHost();

  const as = { ann: (job) => job.report(), bob: (job) => job.report() };
  return Object.assign(withReviews(world), {
    model,
    as,
    review: (job) => as[job.env.WHO](job),
    reviewed: async (named) => world.settled(await world.ask(named)),
    /** The runner has a clock of its own, so it must be told. */
    later(ms) {
      world.skip(ms);
      world.services().runner.wake('job');
    },
    /** Each review job so far, as `LANE by AGENT`, sorted. */
    readings: () =>
      world
        .reviews()
        .map(({ lane, env }) => `${lane} by ${env.WHO}`)
        .sort(),
  });
}

export const readersOf = ({ result }) => Object.fromEntries(result.lanes.map(({ name, by }) => [name, by]));
