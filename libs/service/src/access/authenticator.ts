import type { PeerCertificate } from 'node:tls';
import type { Issuer } from '@slipway/api/config';
import { SlipwayError } from '@slipway/errors';
import type { Call } from '@slipway/rpc';
import type { Logger } from '@slipway/telemetry';
import { decodeJwt, errors, type JWTPayload, jwtVerify } from 'jose';
import { LRUCache } from 'lru-cache';
import { bearerTokenIn, digestOf } from './bearer.js';
import { IssuerKeys } from './issuer-keys.js';

/** Who is calling. Subjects and groups start with the name of whoever vouches for them. */
export interface Identity {
  readonly subject: string;
  readonly groups: readonly string[];
  /** In milliseconds since the epoch. */
  readonly expiresAt?: number;
}

/** The services of one process, calling each other. */
export const OWN_SUBJECT = 'slipway:services';
export const CERTIFICATE_PREFIX = 'cert';

/** Names end up in the database, in headers and on terminals. */
function isUsableName(name: unknown): name is string {
  return typeof name === 'string' && /^[^\p{Cc}\p{Cs}]{1,255}$/u.test(name);
}

function qualified(prefix: string, names: unknown): string[] {
  return [names]
    .flat()
    .filter(isUsableName)
    .map((name) => `${prefix}:${name}`);
}

function unauthenticated(message: string, reason = 'InvalidCredentials'): SlipwayError {
  return new SlipwayError('Unauthenticated', message, { reason });
}

const CACHE_SIZE = 10_000;
/** A token is verified again after this long, so that withdrawing its key takes effect. */
const CACHE_MS = 60_000;
const OWN_IDENTITY: Identity = { subject: OWN_SUBJECT, groups: [] };

/** Finds out who is calling. If there is a token it decides, so a bad one fails even beside a good certificate. */
export class Authenticator {
  private readonly verified = new LRUCache<string, Identity>({
    max: CACHE_SIZE,
    ttl: CACHE_MS,
    ttlResolution: 0,
    perf: Date,
  });
  private readonly ownDigest: string | undefined;

  constructor(
    private readonly tokens: TokenVerifier,
    ownToken: string | undefined,
  ) {
    this.ownDigest = ownToken && digestOf(ownToken);
  }

  async identify(call: Call): Promise<Identity> {
    const header = call.header('authorization');
    const identity = await (header === undefined ? this.byCertificate(call) : this.byToken(header));
    if (!((identity.expiresAt ?? Infinity) > Date.now())) throw expired();
    return identity;
  }

  private byToken(header: string): Identity | Promise<Identity> {
    const token = bearerTokenIn(header);
    if (!token) throw unauthenticated('the authorization header must be "Bearer TOKEN"');
    const digest = digestOf(token);
    return digest === this.ownDigest ? OWN_IDENTITY : this.cached(digest, () => this.tokens.verify(token));
  }

  private byCertificate(call: Call): Promise<Identity> {
    const certificate = call.certificate();
    if (certificate) return this.cached(certificate.fingerprint256, () => identityOfCertificate(certificate));
    const message =
      'this service needs a bearer token, or a client certificate from an authority that it trusts';
    throw unauthenticated(message, 'MissingCredentials');
  }

  private async cached(key: string, verify: () => Identity | Promise<Identity>): Promise<Identity> {
    const known = this.verified.get(key);
    if (known) return known;
    const identity = await verify();
    this.verified.set(key, identity);
    return identity;
  }
}

/** The holder of a certificate that the handshake has verified. */
function identityOfCertificate(certificate: PeerCertificate): Identity {
  // Node quotes a name that holds a comma and escapes the comma, so one name cannot pose as two.
  const uri = certificate.subjectaltname
    ?.split(', ')
    .find((name) => name.startsWith('URI:'))
    ?.slice('URI:'.length);
  const { CN, O } = (certificate as { subject?: { CN?: unknown; O?: unknown } }).subject ?? {};
  const [subject] = qualified(CERTIFICATE_PREFIX, uri ?? CN);
  if (!subject) throw unauthenticated('the client certificate names nobody; give it a URI or a common name');
  return { subject, groups: qualified(CERTIFICATE_PREFIX, O), expiresAt: Date.parse(certificate.valid_to) };
}

/** For a token from a clock that runs ahead of ours. Expiry is checked again, without it. */
const CLOCK_TOLERANCE_SECONDS = 60;

/** Checks bearer tokens against the configured issuers. */
export class TokenVerifier {
  private readonly issuers: Map<string | undefined, { issuer: Issuer; keys: IssuerKeys }>;

  constructor(issuers: readonly Issuer[], log: Logger) {
    this.issuers = new Map(
      issuers.map((issuer) => [issuer.url, { issuer, keys: new IssuerKeys(issuer, log) }]),
    );
  }

  async verify(token: string): Promise<Identity> {
    try {
      const known = this.issuers.get(decodeJwt(token).iss);
      if (!known) throw unauthenticated("the token's issuer is not one of auth.issuers");
      const { issuer, keys } = known;
      const { payload } = await jwtVerify(token, keys.find, {
        issuer: issuer.url,
        audience: issuer.audiences,
        requiredClaims: ['exp'],
        clockTolerance: CLOCK_TOLERANCE_SECONDS,
      });
      return identityOf(issuer, payload);
    } catch (error) {
      throw refusalFor(error);
    }
  }
}

function expired(): SlipwayError {
  return unauthenticated('the credentials have expired; get fresh ones', 'CredentialsExpired');
}

function identityOf({ name, subjectClaim, groupsClaim }: Issuer, claims: JWTPayload): Identity {
  const subject = claims[subjectClaim];
  if (!isUsableName(subject))
    throw unauthenticated(`the token's "${subjectClaim}" claim must be a name of up to 255 characters`);
  if (subjectClaim === 'email' && claims.email_verified !== true)
    throw unauthenticated("the token's email address is not verified");
  return {
    subject: `${name}:${subject}`,
    groups: qualified(name, claims[groupsClaim]),
    expiresAt: (claims.exp ?? 0) * 1000,
  };
}

/** The library's messages may quote the token, so they are never passed on. */
function refusalFor(error: unknown): SlipwayError {
  if (error instanceof SlipwayError) return error;
  if (error instanceof errors.JWTExpired) return expired();
  if (error instanceof errors.JWTClaimValidationFailed)
    return unauthenticated(`the token's "${error.claim}" claim is missing or not accepted here`);
  return unauthenticated("the token is not a JWT signed by one of its issuer's keys");
}
