# shellcheck shell=bash
# What the checks have in common: assertions, and steering a session.

DAEMON_HOME=/var/lib/moltkeeper
CONFIG=$DAEMON_HOME/config.toml
SESSION=moltkeeper-session.service

fail() { echo "$*" >&2 && exit 1; }

# same ACTUAL EXPECTED
same() { [ "$1" = "$2" ] || fail "line ${BASH_LINENO[0]}: expected '$2', found '$1'"; }

# holds TEXT PART
holds() { [[ $1 == *"$2"* ]] || fail "line ${BASH_LINENO[0]}: expected '$2' in: $1"; }

eventually() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || fail "line ${BASH_LINENO[0]}: still not true after 60 s: $*"
    sleep 0.2
  done
}

# The guide's alias, which a script cannot use.
mk() { runuser -u moltkeeper -- env MOLTKEEPER_HOME="$DAEMON_HOME" moltkeeper "$@"; }

property() { systemctl show --value --property "$2" "$1"; }

# last_session FIELD, of the latest session that `session run` opened.
last_session() { mk session list --json | jq -r "map(select(.type)) | first | .$1"; }

# Until it does, `mk` would start an owner of its own.
daemon_answers() { curl --silent --max-time 2 --output /dev/null http://127.0.0.1:3847/health; }

start_daemon() {
  systemctl restart moltkeeper
  eventually daemon_answers
}

reset_server() {
  systemctl stop moltkeeper-session.timer "$SESSION"
  systemctl reset-failed
  rm -rf /run/agent
  install -m 644 /root/config.toml "$CONFIG"
  start_daemon
}

# Starts a session whose agent waits for `in_session`.
start_session() {
  install -d -m 755 /run/agent
  mkfifo -m 666 /run/agent/{orders,answers}
  # Opened both ways, which does not wait for the other end.
  exec {orders}<>/run/agent/orders {answers}<>/run/agent/answers
  # `browse_after` has to pass, or the slot is skipped.
  sleep 1
  systemctl start --no-block "$SESSION"
  in_session true
}

# in_session LINE: has the agent run a line of Bash, and passes on its output and status.
in_session() {
  local status output
  echo "$1" >&"$orders"
  read -r -t 60 status output <&"$answers" || { echo "the agent did not answer: $1" >&2 && return 99; }
  base64 -d <<<"$output"
  return "$status"
}

# refused LINE PATTERN: the line fails in the session, and for the reason that the pattern names.
refused() {
  local output
  if output=$(in_session "$1"); then fail "the session could run: $1"; fi
  [[ $output =~ $2 ]] || fail "'$1' failed for another reason: $output"
}

session_is_over() { [[ $(property "$SESSION" ActiveState) =~ ^(inactive|failed)$ ]]; }

# end_session CODE: has the agent exit with that code.
end_session() {
  echo "exit $1" >&"$orders"
  eventually session_is_over
}

# ended_as STATE OUTCOME: what systemd and moltkeeper each say of the last session.
ended_as() { same "$(property "$SESSION" ActiveState) $(last_session outcome)" "$1 $2"; }
