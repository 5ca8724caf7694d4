import { unpackChange } from '../../../shared/agents/packed-change.ts';

export const KEYS = { github_token: 'made-up-key-of-ours' };
/** One that the rules know by its form, and one of the service's own. */
export const SECRETS = [['AKIA', 'Q7ZK3MXW9TB4RV2N'].join(''), KEYS.github_token];

/** How gzip's first bytes read in Base64. */
const PACKED = /H4sI[\w+/=]+/;

/** Agents write and print secrets, which must go no further than the call that hands them in. */
export function watchSecrets(sim) {
  function check(text, place) {
    sim.require(!SECRETS.some((secret) => text.includes(secret)), `secrets: one reached ${place}`);
  }
  return {
    stored({ pk, sk, data }) {
      check(data, `the table, in ${pk} ${sk}`);
      const packed = sk.startsWith('text#') && PACKED.exec(data)?.[0];
      for (const { content = '' } of packed ? unpackChange(packed).files : [])
        check(atob(content), 'the table, in a change');
    },
    sent: (method, args) => check(method === 'createBlob' ? atob(args[0]) : JSON.stringify(args), method),
  };
}
