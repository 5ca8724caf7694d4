/** One pattern that matches wherever any of `patterns` does. Their own flags are dropped. */
export const anyOf = (patterns: RegExp[], flags = ''): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join('|') || '(?!)', flags);
