import type { Project } from './story.ts';

export const MOBILE: Project = {
  repo: 'example/mobile',
  files: { 'package.json': '{ "type": "module" }\n', 'README.md': "# Mobile\n\nThe shop's app.\n" },
  runs: [
    {
      hoursAgo: 30.5,
      stories: [
        {
          title: 'Keep the cart when the phone is offline',
          reaches: 'failed',
          failure: '`npm ci` timed out, so I cannot run the tests.',
          file: 'offline-cart.js',
          drafts: [{ code: "export const keep = (storage, cart) => storage.setItem('cart', JSON.stringify(cart));\n" }],
        },
      ],
    },
    {
      hoursAgo: 14.3,
      stories: [
        {
          title: "Follow the phone's dark mode",
          reaches: 'merged',
          file: 'theme.js',
          drafts: [{ code: "export const themeOf = (phone, chosen) => chosen ?? phone.colorScheme ?? 'light';\n" }],
        },
      ],
    },
    {
      hoursAgo: 7.8,
      stories: [
        {
          title: 'Open an order from its notification',
          reaches: 'waiting_human_review',
          brokenLane: 'correctness',
          file: 'notifications.js',
          drafts: [{ code: "export const screenFor = ({ orderId }) => (orderId ? ['order', orderId] : ['home']);\n" }],
        },
      ],
    },
    {
      hoursAgo: 0.3,
      policy: { agent: 'spare', review_agent: 'simulated' },
      stories: [
        {
          title: 'Sign in with a fingerprint',
          reaches: 'dispatched',
          limited: true,
          file: 'sign-in.js',
          drafts: [{ code: "export const signIn = (phone) => phone.biometrics.confirm('Sign in to the shop');\n" }],
        },
      ],
    },
    {
      hoursAgo: 0.2,
      stories: [
        {
          title: "Show prices in the phone's language",
          reaches: 'in_progress',
          file: 'prices.js',
          drafts: [
            {
              code: "export const price = (cents, locale) =>\n  (cents / 100).toLocaleString(locale, { style: 'currency', currency: 'USD' });\n",
            },
          ],
        },
      ],
    },
  ],
};
