"""The proxy and certificates for a request that skill-eval makes itself. They are chosen as Claude Code would."""

import ssl
from collections.abc import Mapping
from urllib.parse import urlsplit

import truststore


def proxy_for(url: str, variables: Mapping[str, str]) -> str | None:
    def setting(name: str) -> str:
        return variables.get(name.lower()) or variables.get(name, "")

    target = urlsplit(url)
    host = target.hostname or ""
    for entry in setting("NO_PROXY").lower().replace(",", " ").split():
        domain = entry.lstrip("*.")
        if entry == "*" or domain in (host, f"{host}:{target.port}") or host.endswith(f".{domain}"):
            return None
    # Claude Code takes either variable for either scheme.
    proxy = setting("HTTPS_PROXY") or setting("HTTP_PROXY") or setting("ALL_PROXY")
    if not proxy:
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def tls_for(variables: Mapping[str, str]) -> ssl.SSLContext:
    """The system's certificate authorities, any further ones, and the client's own certificate."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
        if name in variables:
            context.load_verify_locations(cafile=variables[name])
    if "SSL_CERT_DIR" in variables:
        context.load_verify_locations(capath=variables["SSL_CERT_DIR"])
    if certificate := variables.get("CLAUDE_CODE_CLIENT_CERT"):
        passphrase = variables.get("CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", "")
        context.load_cert_chain(certificate, variables.get("CLAUDE_CODE_CLIENT_KEY"), passphrase)
    return context
