"""What an agent's commands see on Linux: their trial's folders, and a proxy for the hosts that the scenario lists."""

import os
import shlex
import shutil
from collections.abc import Collection
from pathlib import Path

from skill_eval.core.trial import Trial
from skill_eval.execution.sandbox import SHARED_TMP, USERS_FOLDERS, Sandbox
from skill_eval.execution.workspace import Workspace

_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS")
_NETWORK_SETTINGS = {
    "NODE_USE_ENV_PROXY": "1",
    # Their looks for a newer version would show as blocked hosts.
    "npm_config_update_notifier": "false",
    "npm_config_audit": "false",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
_PROXY_PORT = 3128
_LOOPBACK = ("localhost", "127.0.0.1")
_START = """( {socat} TCP4-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr UNIX-CONNECT:{socket} &>/dev/null & )
until [[ $(< /proc/net/tcp) == *:{port:04X}* ]] || (( SECONDS > 5 )); do :; done
exec "$0" -c "$1"
"""


def trial_sandbox(
    workspace: Workspace, hidden: Collection[Path], readable: Collection[Path], may_change_workspace: bool = True
) -> Sandbox:
    """`readable` is what the agent needs to be shown besides."""
    certificates = [Path(os.environ[name]) for name in _CERTIFICATES if name in os.environ]
    # A folder that is listed cannot be swapped for a link, so the inner ones are listed too.
    work, scratch = [workspace.folder, workspace.path], [workspace.tmp, workspace.commands_tmp, workspace.commands_home]
    shown = [*workspace.read_only, *workspace.equipment.readable, *certificates, *readable]
    return Sandbox(
        hidden=[*hidden, *USERS_FOLDERS, workspace.folder.parent, workspace.tmp.parent],
        writable=[*work, *scratch] if may_change_workspace else scratch,
        readable=shown if may_change_workspace else [*work, *shown],
        replaced={SHARED_TMP: workspace.commands_tmp},
    )


def proxy_socket(workspace: Workspace) -> Path:
    return workspace.tmp / "proxy"


def start_script(workspace: Workspace) -> str:
    """For bash in the sandbox: opens a port that leads to the proxy, waits until it listens, and runs the script in $1."""
    socat, socket = shlex.quote(system_program("socat")), shlex.quote(str(proxy_socket(workspace)))
    return _START.format(socat=socat, port=_PROXY_PORT, socket=socket)


def proxy_variables(trial: Trial) -> dict[str, str]:
    proxy = f"http://127.0.0.1:{_PROXY_PORT}"
    # Loopback is the sandbox's own, unless the scenario asks for this machine's.
    direct = ",".join(host for host in _LOOPBACK if host not in trial.hosts)
    variables = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": direct}
    variables |= {name.lower(): value for name, value in variables.items()}
    return variables | _NETWORK_SETTINGS | {name: os.environ[name] for name in _CERTIFICATES if name in os.environ}


def blocked_line(address: str) -> str:
    """What a command's output gets for a host that the proxy refused. Claude Code's own sandbox has the same words."""
    return f"deny network-outbound {address} (host is not on the allow list)\n"


def system_program(name: str) -> str:
    """A system program's full path, so that nothing in the workspace can take its place."""
    return shutil.which(name, path=os.defpath) or shutil.which(name) or name
