"""Making, keeping and mailing the replacement report."""

from datetime import datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid
from zoneinfo import ZoneInfo

from django.db import transaction

from spiderops.capacity._outlook import judge_filesystems
from spiderops.notifications.smtp import MailError, send_mail
from spiderops.reports import _wording
from spiderops.reports._content import report_content
from spiderops.reports.models import Report
from spiderops.reports.rendering import FORMS
from spiderops.site import Site
from spiderops.slowdisks.binning import bin_components
from spiderops.slowdisks.models import Verdict
from spiderops.slowdisks.replacements import track
from spiderops.sql import lock

__all__ = ["MailError", "keep_schedule", "latest_due_time", "mail_report", "make_report"]

_OLDEST_VERDICTS = timedelta(hours=2)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def make_report(site: Site, now: datetime, due_at: datetime | None = None) -> Report:
    if not Verdict.objects.filter(judged_at__gt=now - _OLDEST_VERDICTS).exists():
        bin_components(site, now)
    track(site, now)
    judge_filesystems(site, now)
    return Report.objects.create(created_at=now, due_at=due_at, content=report_content(site, now))


def latest_due_time(site: Site, now: datetime) -> datetime:
    local = now.astimezone(ZoneInfo(site.timezone))
    day = local.date() - timedelta(days=(local.weekday() - _WEEKDAYS.index(site.reports.day)) % 7)
    due = datetime.combine(day, site.reports.time, local.tzinfo)
    return due if due <= local else due - timedelta(days=7)


def keep_schedule(site: Site, now: datetime) -> None:
    """Make this week's report if it is due, and mail it until that works. One that was missed is made late."""
    due_at = latest_due_time(site, now)
    with transaction.atomic():
        # A site that was not yet watched at the due time has nothing to report.
        watched = Verdict.objects.filter(component__first_seen__lt=due_at)
        if lock("weekly report", wait=False) and watched.exists() and not Report.objects.filter(due_at=due_at).exists():
            make_report(site, now, due_at)
    with transaction.atomic():
        unsent = Report.objects.select_for_update(skip_locked=True).filter(due_at=due_at, mailed_at=None).first()
        if unsent and site.reports.to:
            try:
                mail_report(unsent, site, now)
            except MailError as error:
                Report.objects.filter(id=unsent.id).update(mail_error=str(error))


def mail_report(report: Report, site: Site, now: datetime) -> None:
    if not site.reports.to:
        raise MailError("the site file has no reports.to")
    refused = send_mail(site, _message(report, site, now), site.reports.to)
    report.mailed_at, report.mail_error = now, f"refused for {', '.join(refused)}" if refused else ""
    report.save(update_fields=["mailed_at", "mail_error"])


def _message(report: Report, site: Site, now: datetime) -> EmailMessage:
    message = EmailMessage()
    message["Subject"] = " ".join(_wording.title(report.content).split())
    message["From"], message["To"] = site.mail.sender, ", ".join(site.reports.to)
    message["Date"], message["Message-ID"] = format_datetime(now), make_msgid(domain=site.mail.sender.partition("@")[2])
    message.set_content("\n\n".join([*_wording.summary(report.content), *_wording.parts(report.content)]))
    message.add_alternative(FORMS["html"].render(report.content).decode(), subtype="html")
    for name in ("pdf", "csv"):
        maintype, subtype = FORMS[name].content_type.split("/")
        filename = f"disks-to-replace-{report.created_at:%Y-%m-%d}.{name}"
        message.add_attachment(FORMS[name].render(report.content), maintype, subtype, filename=filename)
    return message
