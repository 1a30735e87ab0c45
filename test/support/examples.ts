import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseAllDocuments } from 'yaml';

/** The benchmark runs from a bundle, and so names the checkout itself. */
export const ROOT = process.env.SLIPWAY_TEST_ROOT ?? fileURLToPath(new URL('../..', import.meta.url));

export function examplePath(name) {
  return `${ROOT}examples/${name}.yaml`;
}

/** The documents of a file in examples/, as JSON. */
export function example(name) {
  return parseAllDocuments(readFileSync(examplePath(name), 'utf8')).map((document) => document.toJS());
}
