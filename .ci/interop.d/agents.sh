# The real Claude Code and Codex CLIs. Tests start them only in a network namespace of their own.
claude_version=2.1.361
codex_version=0.182.0
agent_clis="$TOOLS/agent-clis-$claude_version-$codex_version"

if ! command -v ip >/dev/null; then
  apt-get update -qq
  apt-get install -y -qq iproute2
fi
if [ ! -e "$agent_clis/installed" ]; then
  npm install --prefix "$agent_clis" --no-audit --no-fund \
    "@anthropic-ai/claude-code@$claude_version" "@openai/codex@$codex_version"
  touch "$agent_clis/installed"
fi
export PATH="$agent_clis/node_modules/.bin:$PATH"
