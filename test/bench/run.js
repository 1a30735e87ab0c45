// `npm run bench [-- NAME...]`: bundles the product and the benchmark side by side, and runs the latter.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { keepExternal } from '../../tools/keep-external.js';
import { main, prepare, root, run } from '../../tools/workspace.js';

const bundle = process.env.SLIPWAY_BENCH_DIR ?? join(root, 'node_modules/.cache/slipway/bench');
const outfile = join(bundle, 'bin/bench.js');

await main(async () => {
  if (!existsSync(join(root, 'libs/api/src/gen'))) await prepare();
  const { code } = await run(process.execPath, ['tools/bundle.js', bundle]);
  if (code !== 0) return code;
  await build({
    entryPoints: [join(root, 'test/bench/main.ts')],
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    plugins: [keepExternal()],
    logLevel: 'warning',
  });
  const env = {
    ...process.env,
    SLIPWAY_TEST_ROOT: join(root, '/'),
    SLIPWAY_TEST_BIN: join(bundle, 'bin/slipway.js'),
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  };
  return (await run(process.execPath, [outfile, ...process.argv.slice(2)], { env })).code;
});
