"""Object definitions for Icinga 2."""

import json
from collections.abc import Iterator

from spiderops.nagios._facts import REACHABLE
from spiderops.nagios._objects import Host, Options, Service

_STALE = "SpiderOps has sent no result: it is down, or these objects are outdated"


def definitions(hosts: list[Host], options: Options, stale_after: int) -> Iterator[str]:
    yield from _command_and_templates(options, stale_after)
    for kind in sorted({host.kind for host in hosts}):
        yield _block(f'object HostGroup "spiderops-{kind}"', "", {"display_name": f"SpiderOps: {kind}"})
    for host in hosts:
        # With no address, a site's own `apply` rules ping nothing.
        fields: dict[str, object] = {"notes": host.label, "groups": [f"spiderops-{host.kind}"]}
        fields["vars.spiderops_scope"] = host.scope
        if options.passive and not host.parent:
            # When the sender dies, this host goes stale first and silences the rest.
            fields |= {"check_interval": stale_after, "retry_interval": stale_after}
        yield _block(f'object Host "{host.name}"', "spiderops-host", fields)
        if host.parent:
            yield _dependency(host.parent, {"child_host_name": host.name})
        for service in host.services:
            yield from _service(host, service)


def _command_and_templates(options: Options, stale_after: int) -> Iterator[str]:
    shared: dict[str, object]
    if options.passive:
        # Each result puts off the next active check, so the dummy runs only once they have stopped.
        shared = {"check_command": "dummy", "check_interval": 2 * stale_after, "retry_interval": 2 * stale_after}
        shared |= {"enable_active_checks": True, "enable_passive_checks": True}
        shared |= {"vars.dummy_state": 3, "vars.dummy_text": _STALE}
    else:
        trust = ["--ca-file", options.ca_file] if options.ca_file else []
        command = [options.plugin, "--url", options.url, "--token-file", options.token_file, *trust]
        command += ["--scope", "$host.vars.spiderops_scope$", "$spiderops_check$"]
        yield _block('object CheckCommand "spiderops-check"', "", {"command": command})
        shared = {"check_command": "spiderops-check", "check_interval": 60, "retry_interval": 60}
    own = {"max_check_attempts": 1 if options.passive else 2, "vars.spiderops_check": REACHABLE}
    yield _block('template Host "spiderops-host"', options.host_template, shared | own)
    yield _block('template Service "spiderops-service"', options.service_template, shared | {"max_check_attempts": 3})


def _service(host: Host, service: Service) -> Iterator[str]:
    fields: dict[str, object] = {"host_name": host.name, "vars.spiderops_check": service.check}
    if service.check == REACHABLE:
        fields["enable_notifications"] = False
    else:
        # In Icinga the states that notify belong to the site's own Notification rules.
        fields["vars.spiderops_notify_unknown"] = service.notifies_unknown
    yield _block(f'object Service "{service.check}"', "spiderops-service", fields)
    for needed in service.needs:
        yield _dependency(needed, {"child_host_name": host.name, "child_service_name": service.check})


def _dependency(parent: str, child: dict[str, object]) -> str:
    fields = {"parent_host_name": parent, "disable_notifications": True, "ignore_soft_states": False}
    return _block(f'object Dependency "on-{parent}"', "", child | fields)


def _block(head: str, template: str, fields: dict[str, object]) -> str:
    lines = [f'import "{template}"'] if template else []
    # The texts are plain ASCII, which JSON and Icinga spell alike.
    lines += [f"{key} = {json.dumps(value)}" for key, value in fields.items()]
    return head + " {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
