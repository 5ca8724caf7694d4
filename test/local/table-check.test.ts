import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ClassicLevel } from 'classic-level';
import { expect, test } from 'vitest';
import { findDamage } from '../../local/table-check.ts';
import { newFolder } from '../support/files.ts';

/** A database with a table file, and a log of these values. */
async function newDatabase(values = ['one', 'two']) {
  const folder = newFolder();
  for (const session of [['older'], values]) {
    const level = new ClassicLevel(folder);
    for (const [key, value] of session.entries()) await level.put(String(key), value);
    await level.close();
  }
  const find = (pattern) => readdirSync(folder).find((name) => pattern.test(name));
  return { folder, find };
}
const KINDS = [/^CURRENT/, /^MANIFEST/, /\.log$/, /\.ldb$/];

test.each(KINDS)('any changed byte of %s is damage, and so is its absence', async (kind) => {
  const { folder, find } = await newDatabase();
  const name = find(kind);
  const whole = readFileSync(join(folder, name));
  const isFooterPadding = (at) => name.endsWith('.ldb') && at >= whole.length - 48 && whole[at] === 0;
  expect(findDamage(folder)).toBeUndefined();
  for (const [at, byte] of whole.entries()) {
    for (const flip of isFooterPadding(at) ? [] : [1, 0x40]) {
      writeFileSync(join(folder, name), whole.with(at, byte ^ flip));
      expect(findDamage(folder), `byte ${at}`).toMatch(/corrupt|missing/);
    }
  }
  rmSync(join(folder, name));
  expect(findDamage(folder)).toBe(`${name} is missing`);
});

test('a log whose last record was cut short, or never reached the disk, is not damage', async () => {
  const { folder, find } = await newDatabase(['one', 'x'.repeat(70_000)]);
  const path = join(folder, find(/\.log$/));
  const whole = readFileSync(path);
  const cuts = [28, 30, 33, 40, 32_768, 32_770, 40_000, whole.length - 1].map((size) => whole.subarray(0, size));
  for (const bytes of [...cuts, Buffer.concat([whole, Buffer.alloc(100)])]) {
    writeFileSync(path, bytes);
    expect(findDamage(folder)).toBeUndefined();
  }
});

test('a database that has been compacted is whole, as is one of release 1.0.0', async () => {
  const folder = newFolder();
  const level = new ClassicLevel(folder, { writeBufferSize: 65_536 });
  for (let n = 0; n < 3000; n++) await level.put(`item-${(n * 7919) % 2000}`, String(n).repeat(200));
  await level.close();
  expect(findDamage(folder)).toBeUndefined();

  const released = newFolder();
  cpSync('test/fixtures/v1/data/table', released, { recursive: true });
  expect(findDamage(released)).toBeUndefined();
});
