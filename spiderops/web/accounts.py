"""The first login, and API tokens."""

import hashlib
import secrets
from dataclasses import dataclass, field

from django.contrib.auth.models import User

from spiderops.web.models import Token


@dataclass(frozen=True)
class Login:
    user: str
    #: None once the admin has chosen another.
    password: str | None = field(repr=False)
    token: str = field(repr=False)


def ensure_admin(password: str | None, token: str | None) -> Login:
    """Make the account `admin` and a token for it, unless the given ones from an earlier start still work."""
    admin, _ = User.objects.get_or_create(username="admin", defaults={"is_staff": True, "is_superuser": True})
    if not admin.password:
        password = secrets.token_hex(8)
        admin.set_password(password)
        admin.save()
    elif not (password and admin.check_password(password)):
        password = None
    if not (token and token_user(token)):
        token = create_token(admin, "state folder")
    return Login(admin.username, password, token)


def create_token(user: User, name: str, scope: str = Token.FULL, nodes: str = "") -> str:
    token = f"spo_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, scope=scope, nodes=nodes, digest=_digest(token))
    return token


def find_token(token: str) -> Token | None:
    return Token.objects.filter(user__is_active=True, digest=_digest(token)).select_related("user").first()


def token_user(token: str) -> User | None:
    """None too for a token that may not do all that its user may."""
    found = find_token(token)
    return found.user if found and found.scope == Token.FULL else None


def _digest(token: str) -> str:
    # A token is 256 random bits, so it needs no salt and no slow hash.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
