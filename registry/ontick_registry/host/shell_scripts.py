"""Running shell text so that it stops at its first failure, in a pipe too.

`set -e` and `pipefail` do most of it. But `pipefail` also fails a pipe whose reader had enough and left, as in
`yes | head -1`, and dash does not have it. So a script with pipes goes to bash, whose traps can tell the two apart.
"""

import os
import re
import shutil
from functools import lru_cache

_STANDARD_SHELLS = ("sh", "dash", "ash")
_SHELLS_WITH_PIPEFAIL = ("zsh", "ksh", "ksh93", "mksh")

_MAY_HAVE_PIPE = re.compile(r"(?<!\|)\|(?!\|)|(?:^|[;&(])[ \t]*(?:\.|source|eval)[ \t]", re.MULTILINE)

# No trap runs for a pipe that is tested, as by `if` or `&&`, so SIGPIPE would turn its yes into a no. Pipes that end
# in one of these readers are therefore judged by the reader alone. Each is found in the script by a regular
# expression, and recognised when it runs by a pattern of bash's.
_READERS_THAT_ANSWER = (
    (re.compile(r"\|\s*[ef]?grep\b"), r"^[ef]?grep( .*)? (-[a-zA-Z]*[qlm]|--quiet|--silent|--max-count)"),
    (re.compile(r"\|\s*head\b[^|;\n]{0,200}(?:&&|\|\||[;\n]\s*(?:then|do)\b)"), r"^head( |$)"),
)

# Bash exits after its ERR trap only if -e is still on. So the trap turns -e off to let a pipe that was cut short
# pass, and the DEBUG trap turns it on again before the next command. 141 is the status of an end by SIGPIPE.
# The redirections keep all this out of `set -x`.
_BASH_TRAPS = r"""
__ontick_was_cut_short() {
    local status last
    for status; do
        [[ $status == 0 || $status == 141 ]] || return 1
        last=$status
    done
    if [[ $# == 1 ]]; then
        # A function that ends with such a pipe passes its status on.
        [[ $last == 141 && -n ${__ontick_cut-} ]]
    else
        # So does a loop that is piped into, where bash runs no EXIT trap to clear it.
        [[ $last == 0 || $__ontick_script == *"| while "* || $__ontick_script == *"|while "* ]]
    fi
}
__ontick_on_error() {
    __ontick_last_error_passed=
    __ontick_was_cut_short "$@" || return 0
    __ontick_last_error_passed=yes
    __ontick_cut=$BASH_COMMAND
    __ontick_watch_commands
    if [[ -z $(trap -p EXIT) ]]; then
        trap '{ __ontick_on_exit $?; } 2>/dev/null' EXIT
    fi
    if [[ $- == *e* ]]; then
        __ontick_restore="-e"
        set +e
    fi
}
__ontick_on_exit() {
    if [[ $1 == 141 && -n ${__ontick_last_error_passed-} ]]; then exit 0; fi
}
__ontick_before_command() {
    [[ ${FUNCNAME[1]-} != __ontick_* ]] || return 0
    # These commands leave the pipe's status as that of the loop or function that they end.
    case $1:$2 in
        141:read\ * | 141:IFS=*\ read\ * | 141:\[* | 141:\(\(* | 141:return | 141:*__ontick_*) ;;
        *) [[ $2 == "${__ontick_cut-}" ]] || __ontick_cut= ;;
    esac
    if [[ -n ${__ontick_restore-} ]]; then set "$__ontick_restore"; fi
    if [[ -n ${__ontick_pipefail_is_paused-} ]]; then set -o pipefail; fi
    __ontick_restore=
    __ontick_pipefail_is_paused=
    # The match runs in a subshell, to leave the script its BASH_REMATCH.
    if [[ -o pipefail && -n $__ontick_readers && ($2 == *grep* || $2 == head*) ]] && ([[ $2 =~ $__ontick_readers ]])
    then
        __ontick_pipefail_is_paused=yes
        set +o pipefail
    fi
}
__ontick_watch_commands() {
    trap '{ __ontick_before_command $? "$BASH_COMMAND" "$_"; } 2>/dev/null' DEBUG
}
__ontick_finish() {
    __ontick_on_exit "$1"
    exit "$1"
}
__ontick_readers=$2
__ontick_script=$3
set --
shopt -s inherit_errexit 2>/dev/null
set -eET -o pipefail
trap '{ __ontick_on_error "${PIPESTATUS[@]}"; } 2>/dev/null' ERR
if [[ -n $__ontick_readers ]]; then __ontick_watch_commands; fi
"""
# One line, so that the script's own lines are counted from 1.
_BASH_MAIN = 'eval "$1"; eval "$__ontick_script"; { __ontick_finish $?; } 2>/dev/null'


def stopping_at_first_failure(shell: str, script: str, path: str | None) -> tuple[str, ...] | None:
    """The command that runs `script`. None if `shell` is not of the sh family, and so has its own rules."""
    name = os.path.basename(shell).removesuffix(".exe")
    if name in _SHELLS_WITH_PIPEFAIL:
        return (shell, "-e", "-o", "pipefail", "-c", script)
    if name == "bash":
        return _in_bash((shell,), shell, script)
    if name not in _STANDARD_SHELLS:
        return None
    if not _MAY_HAVE_PIPE.search(script):
        return (shell, "-e", "-c", script)
    if bash := _bash_in_place_of(shell, path):
        return _in_bash(bash, shell, script)
    return (shell, "-e", "-c", f"command set -o pipefail 2>/dev/null || :; {script}")


def _in_bash(bash: tuple[str, ...], shell: str, script: str) -> tuple[str, ...]:
    readers = "|".join(pattern for in_script, pattern in _READERS_THAT_ANSWER if in_script.search(script))
    return (*bash, "-c", _BASH_MAIN, shell, _BASH_TRAPS, readers, script)


@lru_cache(maxsize=64)
def _bash_in_place_of(shell: str, path: str | None) -> tuple[str, ...] | None:
    """Bash, set to treat `echo`, braces and aliases as `shell` does. None if either is missing."""
    found = shutil.which(shell, path=path)
    if found is None:
        return None
    program = os.path.basename(os.path.realpath(found))
    if program == "bash":
        return (found,)
    bash = shutil.which("bash", path=os.defpath) or shutil.which("bash", path=path)
    if bash is None:
        return None
    escapes = () if program == "busybox" else ("-O", "xpg_echo")
    braces = ("+B",) if program in ("dash", "busybox") else ()
    return (bash, "--norc", "-O", "expand_aliases", *escapes, *braces)
