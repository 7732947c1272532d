from django import template

from spiderops.capacity._wording import size_text

register = template.Library()


@register.filter
def size(amount: object) -> str:
    return size_text(amount) if isinstance(amount, int | float) else "-"


@register.filter
def change(amount: object) -> str:
    return ("+" if isinstance(amount, int | float) and amount > 0 else "") + size(amount)


@register.filter
def rate(amount: object) -> str:
    return f"{size_text(amount)}/s" if isinstance(amount, int | float) else "-"


@register.filter
def tally(count: object, sign: str = "") -> str:
    return f"{count:{sign},.0f}" if isinstance(count, int | float) else "-"


@register.filter
def share(fraction: object) -> str:
    return f"{fraction:.1%}".replace(".0%", "%") if isinstance(fraction, int | float) else "-"


@register.filter
def monthly_points(daily_trend: float) -> str:
    return f"{daily_trend * 30 * 100:+.1f}"
