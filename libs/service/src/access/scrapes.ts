import type { RequestListener } from 'node:http';
import { rotatingToken } from '@slipway/rpc';
import type { Telemetry } from '@slipway/telemetry';
import { type Config, hasAuth } from '../config.js';
import { bearerTokenIn, digestOf } from './bearer.js';

/** Tenants can reach the port that serves metrics, so the series that name their namespaces need a token. */
export function metricsPage(config: Config, telemetry: Telemetry): RequestListener {
  if (!hasAuth(config)) return telemetry.serveMetrics;
  const path = config.auth.metricsTokenFile;
  const token = path ? rotatingToken({ field: 'auth.metricsTokenFile', path }) : undefined;
  return (request, response) => {
    const given = bearerTokenIn(request.headers.authorization ?? '');
    if (token && given && digestOf(given) === digestOf(token.current()))
      telemetry.serveMetrics(request, response);
    else telemetry.serveMetricsWithout('namespace', response);
  };
}
