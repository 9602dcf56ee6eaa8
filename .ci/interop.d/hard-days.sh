# libfaketime makes the clock jump; unshare, nsenter and mount make a small disk that can fill up.
if ! command -v faketime >/dev/null || ! command -v nsenter >/dev/null ||
  ! command -v mount >/dev/null; then
  apt-get update
  apt-get install -y --no-install-recommends faketime util-linux mount
fi
