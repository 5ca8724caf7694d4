import type { RouteKey } from '../../shared/api/routes.ts';
import type { Policy } from '../../shared/settings/policy.ts';

/** The routes that the page uses. Its server relays no other, and the browser's code can name no other. */
export const PAGE_ROUTES = [
  'GET /v1/inbox',
  'GET /v1/stats',
  'GET /v1/repos/{owner}/{name}/tasks/{task}',
  'GET /v1/repos/{owner}/{name}/tasks/{task}/story',
  'GET /v1/repos/{owner}/{name}/tasks/{task}/timeline',
  'GET /v1/repos/{owner}/{name}/tasks/{task}/logs',
  'GET /v1/repos/{owner}/{name}/runs/{run}',
  'POST /v1/pause',
  'POST /v1/resume',
  'POST /v1/repos/{owner}/{name}/pause',
  'POST /v1/repos/{owner}/{name}/resume',
  'POST /v1/repos/{owner}/{name}/runs',
  'POST /v1/repos/{owner}/{name}/advance',
  'POST /v1/repos/{owner}/{name}/tasks/{task}/approve',
  'POST /v1/repos/{owner}/{name}/tasks/{task}/send',
  'POST /v1/repos/{owner}/{name}/tasks/{task}/review',
  'POST /v1/repos/{owner}/{name}/tasks/{task}/retry',
  'POST /v1/repos/{owner}/{name}/tasks/{task}/cancel',
  'POST /v1/repos/{owner}/{name}/tasks/{task}/merge',
  'POST /v1/repos/{owner}/{name}/tasks/{task}/revert',
  'POST /v1/overrides/{owner}/{name}/tasks/{task}/merge',
  'POST /v1/overrides/{owner}/{name}/tasks/{task}/review-pass',
  'POST /v1/overrides/{owner}/{name}/tasks/{task}/release',
  'POST /v1/overrides/{owner}/{name}/dismissals',
] as const satisfies RouteKey[];
export type PageRoute = (typeof PAGE_ROUTES)[number];

/** What the page is told about the command that serves it. */
export interface Launch {
  /** The settings that a new request starts from. */
  policy: Policy;
  /** Shown above every screen. */
  notice?: string;
}

/** A refusal by the service is relayed as data, so that an HTTP error always comes from the page's own server. */
export type Relayed<T> = { output: T } | { error: { status: number; message: string } };
