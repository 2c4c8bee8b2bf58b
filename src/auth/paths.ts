export const PATHS = {
  authorize: '/oauth/authorize',
  consent: '/oauth/consent',
  token: '/oauth/token',
  register: '/oauth/register',
  revoke: '/oauth/revoke',
  jwks: '/oauth/jwks',
} as const

export const CONSENT_ROUTE: string = `${PATHS.consent}/:login`
export const RESUME_ROUTE: string = `${PATHS.authorize}/:login`
/** Of use only with the cookie of a login that is under way. */
export const LOGIN_ROUTES: string[] = [CONSENT_ROUTE, RESUME_ROUTE]
