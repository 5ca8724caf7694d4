/** Which hosts a run of the check wanted, and could not have. */

/** What a program prints when it has no network and does not use the sandbox's proxy. The first form names the host. */
const HOST_NOT_FOUND =
  /(?<=getaddrinfo (?:EAI_AGAIN|ENOTFOUND) |UnknownHostException: |could not resolve host: )[\w.-]{1,253}/gi;
const NO_NETWORK = /\bconnect ENETUNREACH\b|failure in name resolution|network is unreachable|no such host/i;

export function listUnreached(refused: string[], log: string): string[] {
  const named = log.match(HOST_NOT_FOUND) ?? (NO_NETWORK.test(log) ? ['the network'] : []);
  return [...new Set([...refused, ...named])].slice(0, 200);
}
