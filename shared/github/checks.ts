import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { pathOf, unlessMissing } from '../http.ts';
import { LIMITS } from '../limits.ts';
import { cut } from '../text.ts';
import { type Check, type Repository, type ReviewStatus, STATUS_NAME } from './github.ts';
import { type Rest, Text } from './rest.ts';

const MAX_DESCRIPTION_CHARS = 140;
/** GitHub takes 65,535 bytes, and a UTF-16 unit needs up to three. */
const MAX_SUMMARY_CHARS = 21_000;

const CheckRun = z.object({
  id: z.int().optional(),
  name: z.string(),
  status: z.string(),
  conclusion: Text,
  html_url: Text,
  app: z.object({ id: z.int().optional(), client_id: Text }).nullish(),
  output: z.object({ title: Text, summary: Text, text: Text }).nullish(),
});
const CheckRuns = z.object({ check_runs: z.array(CheckRun) }).transform((page) => page.check_runs);

const Status = z.object({ context: z.string(), state: z.string(), description: Text, target_url: Text });
const Statuses = z.object({ statuses: z.array(Status) }).transform((page) => page.statuses);

const Analyses = z.array(
  z.object({
    id: z.int(),
    commit_sha: z.string(),
    category: Text,
    error: Text,
    tool: z.object({ name: Text }).nullish(),
  }),
);

function fromCheckRun({ name, status, conclusion, output, html_url }: z.infer<typeof CheckRun>): Check {
  const passed = ['success', 'neutral', 'skipped'].includes(conclusion);
  return {
    name,
    state: status !== 'completed' ? 'pending' : passed ? 'success' : 'failure',
    output: [output?.title, output?.summary, output?.text].filter(Boolean).join('\n\n'),
    url: html_url || undefined,
  };
}

const fromStatus = ({ context, state, description, target_url }: z.infer<typeof Status>): Check => ({
  name: context,
  state: state === 'success' || state === 'pending' ? state : 'failure',
  output: description,
  url: target_url || undefined,
});

export function checks(rest: Rest): Pick<Repository, 'checks' | 'setStatus' | 'codeScanning'> {
  async function setCheckRun(commit: string, appId: string, { state, title, summary }: ReviewStatus) {
    const named = await rest.list(
      `/commits/${commit}/check-runs?check_name=${encodeURIComponent(STATUS_NAME)}`,
      CheckRuns,
    );
    const ours = named.find(
      ({ name, app }) => name === STATUS_NAME && (!app || [String(app.id), app.client_id].includes(appId)),
    );
    const run = {
      name: STATUS_NAME,
      ...(state === 'pending' ? { status: 'in_progress' } : { status: 'completed', conclusion: state }),
      output: { title, summary: cut(summary, MAX_SUMMARY_CHARS) },
    };
    // An update cannot take a conclusion away, so a review that starts again needs a run of its own.
    if (ours && !(ours.status === 'completed' && state === 'pending')) {
      await rest.write('PATCH', `/check-runs/${ours.id}`, run, z.unknown());
    } else {
      await rest.write('POST', '/check-runs', { ...run, head_sha: commit }, z.unknown());
    }
  }

  return {
    async checks(commit) {
      const [runs, statuses] = await Promise.all([
        unlessMissing(rest.list(`/commits/${pathOf(commit)}/check-runs`, CheckRuns), 403),
        unlessMissing(rest.list(`/commits/${pathOf(commit)}/status`, Statuses), 403),
      ]);
      if (!runs || !statuses) return undefined;
      return [...runs.map(fromCheckRun), ...statuses.map(fromStatus)].filter(({ name }) => name !== STATUS_NAME);
    },

    async setStatus(commit, status) {
      const installation = await rest.installation();
      if (installation) return setCheckRun(pathOf(commit), installation.appId, status);
      const json = { state: status.state, context: STATUS_NAME, description: cut(status.title, MAX_DESCRIPTION_CHARS) };
      await rest.write('POST', `/statuses/${pathOf(commit)}`, json, z.unknown());
    },

    async codeScanning({ commit, branch, pull }) {
      // GitHub cannot filter by SHA, and lists the newest first.
      const refs = [branch && `refs/heads/${branch}`, pull && `refs/pull/${pull}/head`].filter(
        (ref) => typeof ref === 'string',
      );
      const filters = refs.length ? refs.map((ref) => `&ref=${encodeURIComponent(ref)}`) : [''];
      const lists = await Promise.all(
        filters.map((filter) =>
          unlessMissing(rest.get(`/code-scanning/analyses?per_page=100${filter}`, Analyses), 403),
        ),
      );
      const oldestFirst = lists
        .flatMap((list) => list ?? [])
        .filter((one) => one.commit_sha === commit)
        .reverse();
      const newest = new Map(oldestFirst.map((one) => [`${one.tool?.name} ${one.category}`, one]));
      return Promise.all(
        [...newest.values()]
          .filter(({ error }) => !error)
          .map(({ id }) =>
            rest.request({
              method: 'GET',
              path: `/code-scanning/analyses/${id}`,
              headers: { accept: 'application/sarif+json' },
              maxBytes: LIMITS.sarifBytes,
              read: text,
            }),
          ),
      );
    },
  };
}
