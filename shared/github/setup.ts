import { z } from 'zod';
import { failedWith } from '../base/errors.ts';
import { encodePath, jsonAs, unlessMissing } from '../base/http.ts';
import type { KeyRing } from '../base/keys.ts';
import { type Rest, Text } from './rest.ts';

export interface Credential {
  /** In words, as "a classic token". */
  kind: string;
  /** Set when the credential is a GitHub App. */
  appId?: string;
  /** A classic token whose scopes do not reach this repository, whatever its user may do. */
  lacksScope: boolean;
  /** Without that, GitHub refuses to push or merge a change under `.github/workflows/`. It tells this only of an App or a classic token. */
  canWriteWorkflows?: boolean;
  /** Without that, no job is run again. GitHub tells this, too, only of an App or a classic token. */
  canWriteActions?: boolean;
  /** The permissions, by GitHub's names, whose routes answer 403. */
  unreadable: string[];
}

/** What rulesets and classic protection together ask of a merge into one branch. */
export interface BranchRules {
  /** The kinds of rule in force, by a ruleset's names for them, and `approval`, `resolved_threads` and `locked`. */
  kinds: string[];
  /** `appId` is the only App that may report the check. */
  requiredChecks: { name: string; appId?: number }[];
  /** One list for each rule that limits the merge methods. */
  methodLimits: string[][];
  /** There is classic protection of which the credential sees only the required checks. */
  partlyHidden: boolean;
}

/** https://docs.github.com/en/authentication/keeping-your-account-and-data-secure/about-authentication-to-github#githubs-token-formats */
const TOKEN_KINDS = Object.entries({
  ghp_: 'a classic token',
  github_pat_: 'a fine-grained token',
  gho_: 'an OAuth token',
  ghu_: "an App's user token, which may expire within hours",
  ghs_: "a workflow's or an installation's token, which expires within hours",
});

const PROBES = Object.entries({ Contents: '/branches', 'Pull requests': '/pulls', Issues: '/issues' });

const Rules = z.array(
  z.object({
    type: z.string(),
    parameters: z
      .object({
        required_approving_review_count: z.int().optional(),
        require_code_owner_review: z.boolean().optional(),
        require_last_push_approval: z.boolean().optional(),
        required_review_thread_resolution: z.boolean().optional(),
        allowed_merge_methods: z.array(z.string()).optional(),
        required_status_checks: z
          .array(z.object({ context: z.string(), integration_id: z.int().nullish() }))
          .optional(),
      })
      .nullish(),
  }),
);
type Rule = z.infer<typeof Rules>[number];

const Switch = z.object({ enabled: z.boolean().optional() }).nullish();
const Protection = z.object({
  enabled: z.boolean().optional(),
  required_status_checks: z
    .object({
      contexts: z.array(z.string()).default([]),
      checks: z.array(z.object({ context: z.string(), app_id: z.int().nullish() })).optional(),
    })
    .nullish(),
  required_pull_request_reviews: z
    .object({
      required_approving_review_count: z.int().optional(),
      require_code_owner_reviews: z.boolean().optional(),
      require_last_push_approval: z.boolean().optional(),
    })
    .nullish(),
  restrictions: z.object({}).nullish(),
  required_conversation_resolution: Switch,
  required_linear_history: Switch,
  required_signatures: Switch,
  lock_branch: Switch,
});
const Branch = z.object({ protected: z.boolean().optional(), protection: Protection.nullish() });

const Webhook = z
  .object({
    active: z.boolean().default(true),
    events: z.array(z.string()).default([]),
    config: z.object({ url: Text }),
    last_response: z.object({ code: z.int().nullish() }).nullish(),
  })
  .transform(({ config, last_response, ...hook }) => ({
    ...hook,
    url: config.url,
    /** The HTTP status of the latest delivery. */
    lastStatus: last_response?.code ?? undefined,
  }));
export type Webhook = z.infer<typeof Webhook>;

/** Classic protection, in a ruleset's terms. */
function rulesOfProtection(protection: z.infer<typeof Protection>): Rule[] {
  const { required_status_checks: required, required_pull_request_reviews: reviews } = protection;
  const switches = Object.entries({
    update: protection.restrictions,
    resolved_threads: protection.required_conversation_resolution?.enabled,
    required_linear_history: protection.required_linear_history?.enabled,
    required_signatures: protection.required_signatures?.enabled,
    locked: protection.lock_branch?.enabled,
  });
  const checks =
    required?.checks?.map(({ context, app_id }) => ({ context, integration_id: app_id })) ??
    required?.contexts.map((context) => ({ context }));
  return [
    ...switches.filter(([, on]) => on).map(([type]) => ({ type })),
    { type: 'required_status_checks', parameters: { required_status_checks: checks } },
    {
      type: 'pull_request',
      parameters: { ...reviews, require_code_owner_review: reviews?.require_code_owner_reviews },
    },
  ];
}

function kindsOf({ type, parameters: asked }: Rule): string[] {
  const approval =
    asked?.required_approving_review_count || asked?.require_code_owner_review || asked?.require_last_push_approval;
  return [
    type,
    ...(approval ? ['approval'] : []),
    ...(asked?.required_review_thread_resolution ? ['resolved_threads'] : []),
  ];
}

const checksRequiredBy = (rules: Rule[]) =>
  rules
    .flatMap(({ parameters }) => parameters?.required_status_checks ?? [])
    // -1 stands for any App.
    .map(({ context, integration_id: id }) => ({ name: context, appId: id && id > 0 ? id : undefined }));

/** How a repository and our access to it are set up. */
export function setup(rest: Rest, keys: KeyRing) {
  const isRefused = (path: string) =>
    rest.get(`${path}?per_page=1`, z.unknown()).then(
      () => false,
      (error: unknown) => failedWith(error, 'rejected') && error.details.status === 403,
    );

  return {
    async credential(): Promise<Credential> {
      const { isPrivate, scopes } = await rest.request({
        method: 'GET',
        path: '',
        read: async (body, headers) => ({
          isPrivate: (await jsonAs(z.object({ private: z.boolean().optional() }))(body)).private,
          // Only classic and OAuth tokens have scopes.
          scopes: headers['x-oauth-scopes']?.toString().split(/, */),
        }),
      });
      const enough = isPrivate ? ['repo'] : ['repo', 'public_repo'];
      const refused = await Promise.all(PROBES.map(async ([name, path]) => ((await isRefused(path)) ? [name] : [])));
      const app = await rest.installation();
      const token = (await keys.read()).github_token?.trim();
      const tokenKind = TOKEN_KINDS.find(([prefix]) => token?.startsWith(prefix))?.[1] ?? 'a token';
      return {
        kind: app ? 'a GitHub App' : tokenKind,
        appId: app?.appId,
        lacksScope: scopes !== undefined && !scopes.some((scope) => enough.includes(scope)),
        canWriteWorkflows: app?.canWriteWorkflows ?? scopes?.includes('workflow'),
        canWriteActions: app?.canWriteActions ?? scopes?.includes('repo'),
        unreadable: refused.flat(),
      };
    },

    async branchRules(branch: string): Promise<BranchRules> {
      const path = `/branches/${encodePath(branch)}`;
      // A private repository on a free plan answers 403, and so does `protection` without the Administration permission.
      const [rulesets = [], whole, summary] = await Promise.all([
        unlessMissing(rest.list(`/rules${path}`, Rules), 403),
        unlessMissing(rest.get(`${path}/protection`, Protection), 403),
        unlessMissing(rest.get(path, Branch), 403),
      ]);
      const rules = [...rulesets, ...rulesOfProtection(whole ?? summary?.protection ?? {})];
      return {
        kinds: rules.flatMap(kindsOf),
        requiredChecks: checksRequiredBy(rules),
        methodLimits: rules.flatMap(({ type, parameters }) => {
          const allowed = type === 'required_linear_history' ? ['squash', 'rebase'] : parameters?.allowed_merge_methods;
          return allowed ? [allowed] : [];
        }),
        partlyHidden: !whole && summary?.protection?.enabled === true,
      };
    },

    /** Their names alone. Unlike `branchRules`, this asks nothing that GitHub would refuse, and so count, at each poll. */
    async requiredChecks(branch: string): Promise<string[]> {
      const path = `/branches/${encodePath(branch)}`;
      const summary = await rest.get(path, Branch);
      const rulesets = summary.protected === false ? [] : await unlessMissing(rest.list(`/rules${path}`, Rules), 403);
      const rules = [...(rulesets ?? []), ...rulesOfProtection(summary.protection ?? {})];
      return checksRequiredBy(rules).map(({ name }) => name);
    },

    /** The repository's own, not an App's or an organisation's. Undefined when the credential may not list them. */
    webhooks: () => unlessMissing(rest.list('/hooks', z.array(Webhook)), 403),
  };
}
