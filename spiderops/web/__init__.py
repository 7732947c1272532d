"""Pages, logins and tokens, and the routes that put the apps together."""
