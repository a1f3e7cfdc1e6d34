"""The two small programs that run in an agent's sandbox. This file is run by its path, so it imports nothing of the package.

Both hand open files to the worker, through the socket that each is given.
"""

import json
import os
import socket
import sys

API_PORT = 8377


def _send(worker: str, files: list[int], message: object) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(worker)
    socket.send_fds(connection, [b"\n"], files)
    connection.sendall(json.dumps(message).encode() + b"\n")
    return connection


def start_agent(worker: str) -> None:
    """Opens the sandbox's one port for the relay to serve, and becomes the agent's program."""
    with socket.create_server(("127.0.0.1", API_PORT)) as listening:
        _send(worker, [listening.fileno()], None).close()
    os.execv(sys.argv[1], sys.argv[1:])


def stand_in_for_shell(worker: str) -> None:
    """Has the worker run a script in the sandbox for commands, on this process's input and output."""
    with _send(worker, [0, 1, 2], {"arguments": sys.argv[1:], "cwd": os.getcwd()}) as connection:  # noqa: PTH109
        sys.exit(int(connection.recv(16) or 126))
