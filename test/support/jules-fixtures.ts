import { readdirSync, readFileSync } from 'node:fs';

const folder = new URL('../fixtures/jules/', import.meta.url);

export const fixture = (name) => JSON.parse(readFileSync(new URL(`${name}.json`, folder), 'utf8'));

export const fixturesNamed = (prefix) =>
  readdirSync(folder)
    .filter((file) => file.startsWith(prefix))
    .map((file) => file.replace('.json', ''));
