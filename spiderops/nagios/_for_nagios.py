"""Object definitions for Nagios Core 4."""

from collections.abc import Iterator

from spiderops.nagios._facts import REACHABLE
from spiderops.nagios._objects import Host, Options, Service


def definitions(hosts: list[Host], options: Options, stale_after: int) -> Iterator[str]:
    yield from _commands_and_templates(options, stale_after)
    for kind in sorted({host.kind for host in hosts}):
        yield _define("hostgroup", hostgroup_name=f"spiderops-{kind}", alias=f"SpiderOps: {kind}")
    for host in hosts:
        yield _define(
            "host",
            use="spiderops-host",
            host_name=host.name,
            alias=host.label,
            hostgroups=f"+spiderops-{host.kind}",
            parents=host.parent,
            _SPIDEROPS_SCOPE=host.scope,
            # When the sender dies, this host goes stale first and silences the rest.
            freshness_threshold=stale_after if options.passive and not host.parent else None,
        )
        if host.parent:
            # A passive DOWN is not turned into UNREACHABLE, so `parents` alone would not do.
            yield _define(
                "hostdependency",
                host_name=host.parent,
                dependent_host_name=host.name,
                notification_failure_criteria="d,u",
            )
        for service in host.services:
            yield from _service(host, service, options)


def _commands_and_templates(options: Options, stale_after: int) -> Iterator[str]:
    shared: dict[str, object] = {"register": 0, "check_interval": 1, "retry_interval": 1}
    if options.passive:
        # Nagios runs the command only once the results are stale.
        line = "/bin/echo 'SpiderOps has sent no result: it is down, or these objects are outdated' && exit $ARG1$"
        yield _define("command", command_name="spiderops-stale", command_line=line)
        shared |= {"active_checks_enabled": 0, "passive_checks_enabled": 1}
        shared |= {"check_freshness": 1, "freshness_threshold": 2 * stale_after}
    else:
        trust = f" --ca-file {options.ca_file}" if options.ca_file else ""
        line = f"{options.plugin} --url '{options.url}' --token-file {options.token_file}{trust}"
        line += " --scope $_HOSTSPIDEROPS_SCOPE$ $ARG1$"
        yield _define("command", command_name="spiderops-check", command_line=line)
        shared |= {"active_checks_enabled": 1}
    yield _define(
        "host",
        name="spiderops-host",
        use=options.host_template,
        check_command="spiderops-stale!2" if options.passive else f"spiderops-check!{REACHABLE}",
        # SpiderOps has already waited for several polls.
        max_check_attempts=1 if options.passive else 2,
        notification_options="d,r",
        **shared,
    )
    # Three attempts give a dead server or array the time to be seen as such.
    yield _define("service", name="spiderops-service", use=options.service_template, max_check_attempts=3, **shared)


def _service(host: Host, service: Service, options: Options) -> Iterator[str]:
    is_anchor = service.check == REACHABLE
    yield _define(
        "service",
        use="spiderops-service",
        host_name=host.name,
        service_description=service.check,
        check_command="spiderops-stale!3" if options.passive else f"spiderops-check!{service.check}",
        notification_options="n" if is_anchor else "w,u,c,r" if service.notifies_unknown else "w,c,r",
        max_check_attempts=1 if is_anchor else None,
    )
    for needed in service.needs:
        yield _define(
            "servicedependency",
            host_name=needed,
            service_description=REACHABLE,
            dependent_host_name=host.name,
            dependent_service_description=service.check,
            notification_failure_criteria="c",
        )


def _define(kind: str, **fields: object) -> str:
    lines = "".join(f"    {key:<30} {value}\n" for key, value in fields.items() if value not in (None, ""))
    return f"define {kind} {{\n{lines}}}\n"
