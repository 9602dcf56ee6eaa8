# cosign checks an export's envelope, and LibreOffice opens its CSV.
if ! command -v cosign >/dev/null; then
  [ -x "$TOOLS/cosign/bin/cosign" ] ||
    micromamba create -y -q -p "$TOOLS/cosign" -c conda-forge cosign=3.0.4
  export PATH="$PATH:$TOOLS/cosign/bin"
fi
if ! command -v soffice >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends libreoffice-calc
fi
