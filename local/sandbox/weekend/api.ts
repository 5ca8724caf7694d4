import type { Defect, Draft, Project } from './story.ts';

const limiter = (caller: string, window: string, verdict: string) => `const windows = new Map();

export function allow(request, now) {
  ${caller}
  let window = windows.get(caller);
  ${window}
  windows.set(caller, window);
  window.count += 1;
  ${verdict}
}
`;
const BY_HEADER = "const caller = request.headers['x-forwarded-for'];";
const BY_ADDRESS = 'const caller = request.socket.remoteAddress;';
const BY_KEY = 'const caller = request.account.keyId;';
const NEW_WINDOW = 'if (!window || now - window.start >= 60_000) window = { start: now, count: 0 };';
const WRONG_WINDOW = 'if (!window || now - window.start >= 60) window = { start: now, count: 0 };';
const WITHIN_LIMIT = 'return window.count <= 100;';

const high = (lane: string, defect: Omit<Defect, 'lanes' | 'severity'>): Defect[] => [
  { lanes: [lane], severity: 'high', ...defect },
];

const RATE_LIMIT: Draft[] = [
  {
    code: limiter(BY_HEADER, NEW_WINDOW, WITHIN_LIMIT),
    defects: high('security', {
      title: 'A caller escapes the limit by changing a header',
      quote: BY_HEADER,
      detail: 'The caller writes X-Forwarded-For, so a new value on each request gets a new allowance.',
      fix: 'Count by something that the caller cannot choose.',
    }),
  },
  {
    code: limiter(BY_ADDRESS, NEW_WINDOW, WITHIN_LIMIT),
    says: "Agreed. I now count by the socket's address, which the caller cannot choose.",
    defects: high('correctness', {
      title: 'All customers share one allowance behind the load balancer',
      quote: BY_ADDRESS,
      detail: "The socket's address is the load balancer's, so one busy customer locks everybody out.",
      fix: 'Count by the API key.',
    }),
  },
  {
    code: limiter(BY_KEY, WRONG_WINDOW, WITHIN_LIMIT),
    says: 'Fixed: requests are counted by API key. I also rewrote the window in seconds.',
    defects: high('correctness', {
      title: 'The window resets every 60 milliseconds, so nobody is limited',
      quote: WRONG_WINDOW,
      detail: '`now` is in milliseconds and is compared with 60. A key can make about 100,000 requests a minute.',
      fix: 'Compare with 60_000.',
    }),
  },
  { code: limiter(BY_KEY, NEW_WINDOW, WITHIN_LIMIT), says: 'Fixed. The window is 60,000 milliseconds again.' },
];

const dueDate = (line: string) =>
  `export function dueDate(issued) {\n  const due = new Date(issued);\n  ${line}\n  return due;\n}\n`;
const WRONG_HOUR = `FAIL test/invoices.test.js > is due after 30 days, across a change of clocks
Expected: 2025-04-14T00:00:00.000Z
Received: 2025-04-13T23:00:00.000Z`;

const WORKFLOW = '.github/workflows/ci.yml';
const workflow = (versions: string) => `on: [push, pull_request]
jobs:
  ci:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        node: [${versions}]
    container: node:\${{ matrix.node }}
    steps:
      - uses: actions/checkout@v5
      - run: node --test
`;

export const API: Project = {
  repo: 'example/api',
  files: {
    'package.json': '{ "type": "module" }\n',
    'README.md': '# API\n\nWhat the shop and its partners call.\n',
    [WORKFLOW]: workflow('22'),
  },
  runs: [
    {
      hoursAgo: 57.6,
      stories: [
        {
          title: 'Limit each API key to 100 requests a minute',
          reaches: 'waiting_human_review',
          file: 'rate-limit.js',
          drafts: RATE_LIMIT,
        },
      ],
    },
    {
      hoursAgo: 30.5,
      policy: { merge_fresh: true },
      stories: [
        {
          title: 'Add a health check for the load balancer',
          reaches: 'merged',
          file: 'health.js',
          drafts: [{ code: 'export const health = async (db) => ({ status: (await db.ping()) ? 200 : 503 });\n' }],
          meanwhile: { 'CONTRIBUTING.md': '# Contributing\n\nRun the tests before you push.\n' },
        },
      ],
    },
    {
      hoursAgo: 11.4,
      policy: { max_attempts: 2 },
      stories: [
        {
          title: 'Make invoices due after 30 days',
          reaches: 'waiting_human_review',
          file: 'invoices.js',
          drafts: [
            { code: dueDate('due.setDate(due.getDate() + 30);'), redCi: WRONG_HOUR },
            {
              code: dueDate('due.setHours(due.getHours() + 30 * 24);'),
              says: 'I now add hours instead of days. The test passes on my machine.',
              redCi: WRONG_HOUR,
            },
            {
              code: dueDate('due.setUTCDate(due.getUTCDate() + 30);'),
              says: 'CI runs in another time zone than I do. The date is now worked out in UTC.',
            },
          ],
        },
      ],
    },
    {
      hoursAgo: 4.1,
      stories: [
        {
          title: 'Run the tests on Node 24 too',
          reaches: 'awaiting_release',
          file: WORKFLOW,
          drafts: [{ code: workflow('22, 24') }],
        },
      ],
    },
    {
      hoursAgo: 2.6,
      policy: { auto_plan_approval: false },
      stories: [
        {
          title: 'Retire the v1 orders endpoint',
          reaches: 'awaiting_plan_approval',
          steps: [
            'Answer 410 on /v1/orders, with a link to /v2/orders',
            'Leave the other v1 endpoints as they are',
            'Run the tests and submit',
          ],
          file: 'v1/orders.js',
          drafts: [{ code: "export const orders = () => ({ status: 410, headers: { link: '</v2/orders>' } });\n" }],
        },
      ],
    },
  ],
};
