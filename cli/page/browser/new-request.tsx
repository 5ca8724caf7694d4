import { type SubmitEvent, useRef } from 'react';
import type { Policy } from '../../../shared/settings/policy.ts';
import { taskAddress } from './data/address.ts';
import { call } from './data/api.ts';
import { useSubmit } from './data/submit.ts';
import { Heading } from './parts/heading.tsx';
import { Problem } from './parts/states.tsx';

const CHOICES = [
  ['auto_plan_approval', "Let the agent's plan go ahead without me"],
  ['auto_feedback', "Let an advisor answer the agent's questions"],
  ['auto_merge', 'Merge once it has passed review and CI is green'],
] as const;

export function NewRequest({ policy, repos }: { policy: Policy; repos: string[] }) {
  const { busy, failure, submit } = useSubmit();
  // The key lasts until the form is edited, so sending it again after a lost answer starts no second run.
  const key = useRef(crypto.randomUUID());
  function renewKey() {
    key.current = crypto.randomUUID();
  }

  function start(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const field = (name: string) => String(form.get(name)).trim();
    const input = {
      idempotency_key: key.current,
      request: field('request'),
      base: field('base') || undefined,
      policy: { ...policy, ...Object.fromEntries(CHOICES.map(([name]) => [name, form.has(name)])) },
    };
    submit(async () => {
      const run = await call('POST /v1/repos/{owner}/{name}/runs', { repo: field('repo') }, input);
      location.hash = taskAddress({ repo: run.repo, id: `${run.id}:${run.tasks[0]?.id}` });
    });
  }

  return (
    <div className="narrow">
      <Heading title="New request">It goes to your agent as one task, and its pull request is reviewed.</Heading>
      <form className="card padded stack" onSubmit={start} onChange={renewKey}>
        <div className="pair">
          <label>
            Repository
            <input name="repo" list="repos" required pattern="\s*[^\/\s]+\/[^\/\s]+\s*" placeholder="owner/name" />
          </label>
          <label>
            Base branch
            <input name="base" placeholder="The default branch" />
          </label>
        </div>
        <datalist id="repos">
          {repos.map((repo) => (
            <option key={repo} value={repo} />
          ))}
        </datalist>
        <label>
          What should be done?
          <textarea name="request" rows={7} required placeholder="Let the cart take a percentage discount" />
        </label>
        {CHOICES.map(([name, words]) => (
          <label className="choice" key={name}>
            <input type="checkbox" name={name} defaultChecked={policy[name]} /> {words}
          </label>
        ))}
        {failure && <Problem title="It was not started" text={failure.message} />}
        <div className="buttons">
          <button type="submit" className="primary" disabled={busy}>
            Start
          </button>
        </div>
      </form>
    </div>
  );
}
