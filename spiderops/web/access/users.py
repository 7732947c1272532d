"""Making and changing accounts. Each function raises ValueError with words for the admin who asked."""

from django.contrib.auth.models import Group, User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from spiderops.rest import OPERATOR_GROUP, ROLES
from spiderops.sql import lock
from spiderops.web.access import throttle


def all_users() -> QuerySet[User]:
    return User.objects.prefetch_related("groups").order_by("username")


@transaction.atomic
def add_user(name: str, role: str, password: str | None) -> User:
    """Without a password, the account is for single sign-on."""
    lock("accounts")
    user = User(username=User.normalize_username(name))
    _set_password(user, password)
    try:
        user.full_clean()
    except ValidationError as error:
        raise ValueError(f"name: {' '.join(error.messages)}") from None
    user.save()
    set_role(user, role)
    return user


@transaction.atomic
def change_user(
    user: User, *, role: str | None = None, active: bool | None = None, password: str | None = None
) -> None:
    lock("accounts")
    user.refresh_from_db()
    was_admin = user.is_staff and user.is_active
    if active is not None:
        user.is_active = active
    if password is not None:
        _set_password(user, password)
        throttle.unlock(user.username)
    user.save()
    if role is not None:
        set_role(user, role)
    if was_admin and not User.objects.filter(is_staff=True, is_active=True).exists():
        raise ValueError(f"{user} is the only admin; make another first")


def set_role(user: User, role: str) -> None:
    if role not in ROLES:
        raise ValueError(f"expected one of the roles {', '.join(ROLES)}")
    user.is_staff = user.is_superuser = role == "admin"
    user.save(update_fields=["is_staff", "is_superuser"])
    user.groups.set([Group.objects.get_or_create(name=OPERATOR_GROUP)[0]] if role == "operator" else [])


def _set_password(user: User, password: str | None) -> None:
    try:
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise ValueError(" ".join(error.messages)) from None
    user.set_password(password)
