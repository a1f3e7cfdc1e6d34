"""Takes credentials out of an error, since an API or a proxy can repeat them in whole or in part."""

import re
from collections.abc import Iterable

_SHORTEST_SECRET = 6
_LOGIN_IN_URL = r"(?<=://)[^\s/@]+:[^\s/@]+(?=@)"


def without_credentials(text: str, known: Iterable[str], key_pattern: str) -> str:
    """`key_pattern` matches a vendor's keys by their form, whether or not they are among the `known` ones."""
    for secret in sorted(known, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[hidden]")
    return re.sub(f"{key_pattern}|{_LOGIN_IN_URL}", "[hidden]", text)
