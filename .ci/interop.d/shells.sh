# Completion is tried in real shells.
if ! command -v zsh >/dev/null || ! command -v fish >/dev/null; then
  [ -x "$TOOLS/shells/bin/fish" ] || micromamba create -y -q -p "$TOOLS/shells" -c conda-forge zsh fish
  export PATH="$PATH:$TOOLS/shells/bin"
fi
