/** Sums of small charges gather binary noise, and a job can cost less than a cent. */
export const roundUsd = (usd: number) => Number(usd.toFixed(4));

export const inDollars = (usd: number) => `$${usd.toFixed(2)}`;
