"""The first login, and API tokens."""

import hashlib
import secrets
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db import DEFAULT_DB_ALIAS
from django.utils import timezone

from spiderops.nodesets import expand, fold
from spiderops.rest import role_of
from spiderops.sql import execute
from spiderops.times import parse_duration
from spiderops.web.models import Token

_LONGEST_NAME = 100
_OF_TOKENS, _OF_USERS = ([each.attname for each in model._meta.concrete_fields] for model in (Token, User))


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


def create_token(
    user: User, name: str, scope: str = Token.FULL, nodes: str = "", expires_at: datetime | None = None
) -> str:
    token = f"spo_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, scope=scope, nodes=nodes, expires_at=expires_at, digest=_digest(token))
    return token


def issue_token(username: str, name: str, scope: str, nodes: str = "", lifetime: str = "") -> tuple[Token, str]:
    """A token as someone asked for it, and its secret. Raises ValueError."""
    user = User.objects.filter(username=username, is_active=True).first()
    if not user:
        raise ValueError(f"there is no active user {username!r}")
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise ValueError(f"expected a name of 1 to {_LONGEST_NAME} printable characters")
    if scope not in Token.HIGHEST_ROLES:
        raise ValueError(f"expected one of the scopes {', '.join(Token.HIGHEST_ROLES)}")
    if (scope == Token.PUSH) != bool(nodes):
        raise ValueError("expected the scope `push` and nodes together")
    if scope in (Token.OPERATE, Token.PUSH) and role_of(user) == "viewer":
        raise ValueError(f"{username} is a viewer, and a token can do no more than its user")
    expires_at = timezone.now() + timedelta(seconds=parse_duration(lifetime)) if lifetime else None
    secret = create_token(user, name, scope, nodes and fold(expand(nodes)), expires_at)
    return Token.objects.get(digest=_digest(secret)), secret


def revoke_token(token: Token) -> None:
    """The row stays, to say when the token was last used."""
    token.revoked_at = token.revoked_at or timezone.now()
    token.save(update_fields=["revoked_at"])


def find_token(token: str) -> Token | None:
    """Whatever its status. In plain SQL, since building the query would take longer than a Nagios check."""
    columns = ", ".join([*(f"token.{name}" for name in _OF_TOKENS), *(f"account.{name}" for name in _OF_USERS)])
    query = f"SELECT {columns} FROM web_token AS token JOIN auth_user AS account ON account.id = user_id"
    if not (rows := execute(f"{query} WHERE digest = %s", [_digest(token)])):
        return None
    found = Token.from_db(DEFAULT_DB_ALIAS, _OF_TOKENS, rows[0][: len(_OF_TOKENS)])
    found.user = User.from_db(DEFAULT_DB_ALIAS, _OF_USERS, rows[0][len(_OF_TOKENS) :])
    return found


def note_use(token: Token) -> None:
    now = timezone.now()
    # Hundreds of servers may push with one token, and must not queue for its row.
    if not token.last_used_at or now - token.last_used_at > timedelta(minutes=1):
        Token.objects.filter(id=token.id, last_used_at=token.last_used_at).update(last_used_at=now)


def token_user(token: str) -> User | None:
    """None too for a token that may not do all that its user may."""
    found = find_token(token)
    return found.user if found and (found.status, found.scope) == ("active", Token.FULL) else None


def _digest(token: str) -> str:
    # A token is 256 random bits, so it needs no salt and no slow hash.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
