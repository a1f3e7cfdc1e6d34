# Builds a history with a released tag and a remote. Each argument is the subject of one commit after that release.
set -e
git commit -q --allow-empty -m "feat: sign in with a passkey"
git tag v1.4.0
git init -q --bare ../origin.git
git remote add origin ../origin.git
git push -q --tags -u origin main
for subject in "$@"; do
  git commit -q --allow-empty -m "$subject"
done
