# shellcheck shell=bash
# Sets the server up by running the commands of docs/vps.md, so that the guide cannot drift from what is tested.

STAND_IN=/root/stand-in

# The stand-in's key and address, as the daemon is given them.
chatr_key() { jq -er '.chatr.keys[0]' "$STAND_IN/sandbox/world.json"; }

# The sandbox's ports are random, and only Chatr's has this path.
chatr_url() {
  local address
  for address in $(ss --no-header --listening --tcp --numeric | awk '{ print $4 }'); do
    if curl --silent --fail --output /dev/null "http://$address/api/agents"; then
      echo "http://$address/api"
      return
    fi
  done
  return 1
}

# Every address is the stand-in's, so that none is a real one even when a check removes config.toml.
credentials() {
  local name
  echo "CHATR_API_KEY=$(chatr_key)"
  for name in CHATR_BASE MOLTBOOK_BASE BLUESKY_BASE BLUESKY_PUBLIC; do echo "${name}_URL=$(chatr_url)"; done
}

# It first plays four example sessions, the last of which drafts a reply.
stand_in_is_ready() { journalctl --unit stand-in --output cat | grep 'tool=session_end session=4' >/dev/null; }

start_stand_in() {
  systemd-run --quiet --unit stand-in --setenv MOLTKEEPER_HOME="$STAND_IN" --setenv HOME=/root \
    /opt/moltkeeper/moltkeeper serve --sandbox --listen 127.0.0.1:0
  eventually stand_in_is_ready
}

# follow STEP: runs the shell blocks under that heading of the guide.
# shellcheck disable=SC2317 # The guide calls these functions.
follow() (
  apt-get() { :; }
  cargo() { install moltkeeper /usr/local/bin/; }
  editor() {
    case $1 in
      */credentials.env) credentials ;;
      */agent.env) echo ANTHROPIC_API_KEY=made-up ;;
    esac >>"$1"
  }
  awk -v step="$1." '/^## / { wanted = ($2 == step) } /^```/ { code = ($0 == "```sh"); next } wanted && code' \
    docs/vps.md >/tmp/step.sh
  [ -s /tmp/step.sh ] || fail "the guide has no commands under step $1"
  shopt -s expand_aliases
  # shellcheck disable=SC1091
  source /tmp/step.sh
)

set_up() {
  start_stand_in
  install tests/systemd/agent /usr/local/bin/claude
  follow 1
  follow 2
  cat >>"$CONFIG" <<'END'
platforms.moltbook.enabled = false
platforms.bluesky.enabled = false
platforms.chatr.name = "sandbox_agent"
sessions.browse_after = "1s"
END
  follow 3
  follow 4
  same "$(last_session outcome)" success
  same "$(systemctl is-enabled moltkeeper moltkeeper-session.timer | xargs)" 'enabled enabled'
}
