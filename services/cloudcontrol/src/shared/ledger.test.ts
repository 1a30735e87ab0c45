import { rmSync } from 'node:fs';
import { afterAll, expect, test } from '@jest/globals';
import { blockAt, firstFree, formatCidr, freeBlocks, mergeBlocks } from '@slipway/cidr';
import { openDatabase, openStore } from '@slipway/store';
import fc from 'fast-check';
import { freshDataDir, log } from '../../../../test/support/harness.js';
import { Ledger } from './ledger.js';
import { MIGRATIONS } from './migrations.js';

const directory = await freshDataDir();
const database = await openDatabase({ directory }, log);
const store = await openStore(database, { schema: 'ranges', migrations: MIGRATIONS });
const ledger = new Ledger(store);
afterAll(async () => {
  await database.close();
  rmSync(directory, { recursive: true });
});

const cidr = fc
  .tuple(fc.constantFrom(0, 10 * 2 ** 24, 2 ** 32 - 4096), fc.nat(4095), fc.integer({ min: 21, max: 26 }))
  .map(([base, offset, prefix]) => formatCidr(blockAt(base + offset, prefix)));

test('the merged ranges leave free exactly what the held ones do', async () => {
  const reservation = async (cidrs) => {
    await database.query('delete from ranges.ledger');
    await database.query(
      `insert into ranges.ledger select gen_random_uuid(), cidr, '', true, '', '', '', '', '' from unnest($1::text[]) cidr`,
      [cidrs],
    );
    expect(freeBlocks('0.0.0.0/0', await ledger.occupied())).toEqual(freeBlocks('0.0.0.0/0', cidrs));
    expect(mergeBlocks(cidrs)).toEqual(await ledger.occupied());
  };
  await fc.assert(fc.asyncProperty(fc.array(cidr, { maxLength: 20 }), reservation), { seed: 1, numRuns: 60 });
});

test("a replica sees another's claims and releases, though it remembers what was occupied", async () => {
  await database.query('delete from ranges.ledger');
  const other = new Ledger(store);
  const claim = async (by, uid) => {
    const holder = { kind: 'Network', metadata: { uid, namespace: 'n', name: uid }, spec: { scope: uid } };
    const choose = (occupied) => [
      { cidr: firstFree('10.0.0.0/8', 16, occupied), purpose: 'nodes', allocated: true },
    ];
    return (await by.claimFree(holder, choose))[0].cidr;
  };
  const claimed = [
    await claim(ledger, 'a'),
    await claim(ledger, 'b'),
    await claim(other, 'c'),
    await claim(ledger, 'd'),
  ];
  await other.release('b');
  claimed.push(await claim(ledger, 'e'));
  expect(claimed).toEqual([0, 1, 2, 3, 1].map((octet) => `10.${octet}.0.0/16`));
});
