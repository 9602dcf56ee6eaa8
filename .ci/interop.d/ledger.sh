# Go's sumdb packages check checkpoints and proofs, and `openssl ts` is the timestamp authority.
if ! command -v go >/dev/null || ! command -v openssl >/dev/null ||
  [ ! -d /usr/share/gocode/src/golang.org/x/mod/sumdb ]; then
  apt-get update
  apt-get install -y --no-install-recommends golang-go golang-golang-x-mod-dev openssl
fi
