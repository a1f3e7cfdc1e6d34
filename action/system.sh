#!/usr/bin/env bash
# Installs what the sandbox needs on a Linux runner. On Claude Code, sets that run no commands do without,
# so a failure only warns.
set -u

as_root() {
  if [ "$(id -u)" = 0 ] && ! command -v sudo >/dev/null; then "$@"; else sudo -n "$@"; fi
}

sandbox_starts() {
  bwrap --ro-bind / / --unshare-net --unshare-pid /bin/sh -c : 2>/dev/null
}

missing=()
command -v bwrap >/dev/null || missing+=(bubblewrap)
command -v socat >/dev/null || missing+=(socat)
if command -v opencode >/dev/null && ! command -v rg >/dev/null; then
  missing+=(ripgrep) # OpenCode would download it, and has no network in the sandbox
fi
if [ "${WANTS_LIBREOFFICE:-}" = true ] && ! command -v soffice >/dev/null; then
  missing+=(libreoffice-writer libreoffice-calc libreoffice-impress)
fi
if [ ${#missing[@]} -gt 0 ]; then
  as_root apt-get update -qq
  if ! as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"; then
    echo "::warning title=skill-eval::apt-get could not install ${missing[*]}. Add them to the runner's image."
    exit 0
  fi
fi

# Ubuntu 24.04 keeps bubblewrap from making user namespaces. Only GitHub's own runners are thrown away after the job.
restriction=kernel.apparmor_restrict_unprivileged_userns
if ! sandbox_starts && [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ "$(sysctl -n "$restriction" 2>/dev/null)" = 1 ]; then
  as_root sysctl -w "$restriction=0"
fi
if ! sandbox_starts; then
  echo "::warning title=skill-eval::bubblewrap cannot start, so no set can run commands, and no agent but Claude Code can run. Allow unprivileged user namespaces on this runner."
fi
