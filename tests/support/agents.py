"""Scripted agents that take a list of steps."""

from tests.support.server import call, say


def takes_steps(*steps, when=lambda request: True):
    """An agent that takes the steps in turn, and then answers with the last result. Where `when` is false, it gives up.

    A step is a shell command, or a tool's name and its input, in which CWD stands for the workspace.
    """

    def agent(request):
        done = len(request.results)
        if not when(request):
            return "I do not know how."
        if done == len(steps):
            return request.results[-1]
        tool, arguments = ("Bash", {"command": steps[done]}) if isinstance(steps[done], str) else steps[done]
        return say(call(tool, **{key: value.replace("CWD", request.cwd) for key, value in arguments.items()}))

    return agent


def write(path, content="x"):
    return "Write", {"file_path": path, "content": content}


def results_seen(server):
    """The tool results of the longest conversation."""
    return max((request.results for request in server.requests), key=len)
