import { createHash } from 'node:crypto';

/** The token in an authorization header, if that has the form `Bearer TOKEN`. */
export function bearerTokenIn(header: string): string | undefined {
  return /^Bearer +(\S+)$/i.exec(header)?.[1];
}

/** Tokens are compared by this, so that the time a comparison takes tells nothing of them. */
export function digestOf(token: string): string {
  return createHash('sha256').update(token).digest('base64');
}
