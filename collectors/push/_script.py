"""The push script, made from the sources that a server is to read."""

import math
import shlex
from collections.abc import Sequence

from collectors.sources import ServerSource
from collectors.transports import MAX_REPLY_BYTES
from collectors.transports.guard import guarded

_HEAD = """\
#!/bin/sh
# Made by `spiderops push-script`. Make it anew after an upgrade, or a change of sources in the site file.
#   spiderops-push               run the sources that are due, and post their output
#   spiderops-push --save FILE   run every source, and write a capture to FILE (- for standard output)
# SpiderOps only tells it which of the commands below are due. It can make it run nothing else.
"""

_BODY = r"""
fail() {
    echo "spiderops-push: $*" >&2
    exit 1
}

# Output goes to files: a command that is stuck in the kernel would keep a pipe open for ever.
capture() {
    started=$(date +%s.%N)
    (ulimit -f $((limit / 512 + 1)); exec timeout -k 2 "$(deadline_of "$1")" sh "$0" --run "$1") \
        </dev/null >"$work/$1.out" 2>"$work/$1.err"
    status=$?
    ended=$(date +%s.%N)
    [ "$status" != 124 ] || status=late
    [ "$(cat "$work/$1.out" "$work/$1.err" | wc -c)" -le "$limit" ] || status=large
    echo "#source $1 started=$started"
    case $status in
    late | large) ;;
    *) awk '{ print "|" $0 }' "$work/$1.out" && awk '{ print "!" $0 }' "$work/$1.err" || return ;;
    esac
    echo "#end $1 status=$status ended=$ended"
}

# The token goes through a pipe from a shell built-in, so that ps never shows it.
post() {
    answer=$work/$1.answer path=$2
    shift 2
    [ -z "$ca_file" ] || set -- "$@" --cacert "$ca_file"
    code=$(printf 'header = "Authorization: Bearer %s"\n' "$token" |
        curl -q -K - -sS --noproxy '*' --max-time "$deadline" -o "$answer" -w '%{http_code}' \
            -H 'Content-Type: application/octet-stream' "$@" "$url/api/v1/push/$node$path")
    [ "$code" != 200 ] || return 0
    [ "${code:-000}" = 000 ] || echo "spiderops-push: HTTP $code: $(head -c 500 "$answer")" >&2
    return 1
}

# SpiderOps stores a capture once, however often it is sent.
push() {
    { echo "$header" && capture "$1"; } | gzip -1 >"$work/$1.gz"
    for pause in 1 3 ''; do
        post "$1" "?sent=$(date +%s.%N | sed 's/[^0-9]*$//')" --data-binary "@$work/$1.gz" && return
        case $code in 4*) break ;; esac
        [ -z "$pause" ] || sleep "$pause"
    done
    return 1
}

case $#:${1-} in
2:--run)
    run_source "$2"
    exit
    ;;
0: | 2:--save) ;;
*)
    echo "usage: spiderops-push [--save FILE]" >&2
    exit 2
    ;;
esac

LC_ALL=C
export LC_ALL
umask 077
case $node in '' | *[!A-Za-z0-9_.:-]*) fail "set SPIDEROPS_NODE to this server's name in the site file" ;; esac
header="#spiderops-capture 1 node=$node"
command -v timeout >/dev/null || fail "timeout (from coreutils) is not installed"
work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

if [ $# = 2 ]; then
    [ "$2" = - ] || { true >"$2" && exec >"$2"; } || exit 1
    echo "$header"
    for name in $sources; do capture "$name" || exit 1; done
    exit 0
fi

[ -n "$url" ] || fail "set SPIDEROPS_URL, or use --save FILE"
for program in curl gzip; do command -v $program >/dev/null || fail "$program is not installed"; done
unset token
token=$(tr -d ' \r\n' <"$token_file") && [ -n "$token" ] || fail "there is no token in $token_file"
post .due /due --data '' || exit 1
children= result=0
while read -r name; do
    case $name in '' | *[!a-z0-9_-]*) fail "$url does not answer as SpiderOps does" ;; esac
    case " $sources " in
    *" $name "*)
        # Side by side, so that a slow source delays no other.
        push "$name" &
        children="$children $!"
        ;;
    *)
        echo "spiderops-push: this script lacks the source $name; make it anew" >&2
        result=1
        ;;
    esac
done <"$work/.due.answer"
for child in $children; do wait "$child" || result=1; done
exit $result
"""


def push_script(sources: Sequence[ServerSource], *, sudo: bool, timeout: float, url: str) -> str:
    settings = [
        f"url={shlex.quote(url.rstrip('/'))}",
        "url=${SPIDEROPS_URL:-$url}",
        "node=${SPIDEROPS_NODE:-$(uname -n | cut -d . -f 1)}",
        "token_file=${SPIDEROPS_TOKEN_FILE:-/etc/spiderops/push-token}",
        "ca_file=${SPIDEROPS_CA_FILE:-}",
        f"deadline={math.ceil(timeout)}",
        f"limit={MAX_REPLY_BYTES}",
        f"sources={shlex.quote(' '.join(source.name for source in sources))}",
    ]
    arms = [
        f"    {source.name})\n        {guarded(source.command_line(sudo=sudo), source.lock_path, timeout)}\n        ;;"
        for source in sources
    ]
    runner = ["run_source() {", "    case $1 in", *arms, "    *) exit 2 ;;", "    esac", "}"]
    slow = [f"    {x.name}) echo {math.ceil(x.least_timeout)} ;;" for x in sources if x.least_timeout > timeout]
    deadlines = ["deadline_of() {", "    case $1 in", *slow, '    *) echo "$deadline" ;;', "    esac", "}"]
    return "\n".join([_HEAD, *settings, "", *runner, "", *deadlines, _BODY])
