# shellcheck shell=bash
# What docs/vps.md promises, and the unit that `init` installs. Each check starts with a running daemon, the settings
# of `set_up` and no session.

DENIED='Permission denied'
# A process that /proc hides is reported as missing.
HIDDEN='Permission denied|No such file'

check_units_are_well_formed() {
  local complaints
  complaints=$(systemd-analyze verify --man=no /etc/systemd/system/moltkeeper* 2>&1 || echo failed)
  same "$complaints" ''
}

# --- Sessions

succeeded_after() { [ "$(last_session number)" -gt "$1" ] && [ "$(last_session outcome)" = success ]; }

check_timer_starts_a_session() {
  local before
  before=$(last_session number)
  holds "$(property moltkeeper-session.timer TimersCalendar)" '*:00/20:00'
  mkdir -p /run/systemd/system/moltkeeper-session.timer.d
  printf '[Timer]\nOnCalendar=*:*:0/5\nRandomizedDelaySec=0\nAccuracySec=1s\n' \
    >/run/systemd/system/moltkeeper-session.timer.d/sooner.conf
  systemctl daemon-reload
  systemctl start moltkeeper-session.timer
  eventually succeeded_after "$before"
  same "$(last_session summary)" 'Nothing to add.'
}

check_slot_without_news_is_skipped() {
  local before
  sleep 1
  # This session is shown whatever waits, after which that is no longer news.
  systemctl start "$SESSION"
  before=$(last_session number)
  sed -i /browse_after/d "$CONFIG"
  start_daemon
  systemctl start "$SESSION"
  same "$(last_session number)" "$before"
  journalctl --sync
  holds "$(journalctl --identifier moltkeeper --lines 5)" 'passed over the E slot'
}

check_no_session_starts_without_the_daemon() {
  local before
  before=$(last_session number)
  systemctl stop moltkeeper
  systemctl start "$SESSION"
  same "$(property "$SESSION" ActiveState)" inactive
  start_daemon
  same "$(last_session number)" "$before"
}

check_second_session_is_turned_away() {
  local code=0
  start_session
  mk session run -- true || code=$?
  same "$code" 75
}

# How often the stand-in's room holds the text.
times_said() { curl --silent --show-error --fail "$(chatr_url)/messages" | jq "[.messages[] | select(.content == \"$1\")] | length"; }
was_said() { [ "$(times_said "$1")" = 1 ]; }

check_write_waits_for_the_operator() {
  local text='Today I am measuring how long a restart takes.' entry
  start_session
  entry=$(in_session "tool engage_post '{\"platform\": \"chatr\", \"text\": \"$text\"}'" | grep -oP 'outbox entry \K\d+')
  refused "env -i /usr/local/bin/moltkeeper outbox approve $entry" 'operator'
  end_session 0
  same "$(times_said "$text")" 0
  holds "$(mk session show "$(last_session number)")" "$text"
  mk outbox approve "$entry"
  eventually was_said "$text"
}

check_stopped_session_is_not_a_failure() {
  start_session
  in_session 'tool session_begin'
  systemctl stop "$SESSION"
  ended_as inactive interrupted
}

daemon_has_stopped() { [ "$(property moltkeeper ActiveState)" = inactive ]; }

check_shutdown_records_the_session() {
  # Like a shutdown, this target stops all the units in one transaction.
  printf '[Unit]\nConflicts=%s\n' "$(cd /etc/systemd/system && echo moltkeeper*)" >/run/systemd/system/all-stopped.target
  systemctl daemon-reload
  start_session
  systemctl start all-stopped.target
  eventually session_is_over
  eventually daemon_has_stopped
  start_daemon
  ended_as inactive interrupted
}

check_failed_agent_is_a_failure() {
  start_session
  end_session 1
  ended_as failed error
}

# --- The daemon goes away in mid-session

# session_outlives COMMAND...: the agent's open connection is served by the next daemon, in the same session.
session_outlives() {
  local first
  start_session
  in_session 'tool session_begin'
  first=$(property moltkeeper MainPID)
  "$@"
  in_session "tool session_end '{\"summary\": \"Outlived $first.\"}'"
  [ "$(property moltkeeper MainPID)" != "$first" ] || fail "the daemon was not replaced"
  end_session 0
  ended_as inactive success
  same "$(last_session summary)" "Outlived $first."
}

has_exited() { [ ! -e "/proc/$1" ]; }

kill_daemon() {
  local daemon
  daemon=$(property moltkeeper MainPID)
  kill -KILL "$daemon"
  eventually has_exited "$daemon"
}

check_session_outlives_a_restart() {
  session_outlives systemctl restart moltkeeper
}

check_session_outlives_a_killed_daemon() {
  session_outlives kill_daemon
}

check_call_says_that_the_daemon_is_restarting() {
  start_session
  in_session 'tool session_begin'
  systemctl stop moltkeeper
  refused 'tool engage_inbox' restarting
  start_daemon
  in_session 'tool engage_inbox'
}

check_outcome_waits_for_the_daemon() {
  local number
  start_session
  number=$(last_session number)
  systemctl stop moltkeeper
  end_session 0
  start_daemon
  rm -r /run/agent
  systemctl start "$SESSION"
  same "$(mk session list --json | jq -r ".[] | select(.number == $number).outcome")" success
}

# --- What a session can reach

# closed PATTERN PATH...: root can read each file or folder, and the session cannot.
closed() {
  local reason=$1 path reader open=()
  shift
  for path; do
    if [ -d "$path" ]; then reader='ls'; else reader='cat'; fi
    "$reader" "$path" >/dev/null
    if in_session "$reader '$path' >/dev/null" >/tmp/refusal; then
      open+=("$path")
    else
      grep -qE "$reason" /tmp/refusal || fail "$path failed for another reason: $(cat /tmp/refusal)"
    fi
  done
  ((${#open[@]} == 0)) || fail "$(printf 'the session can read %s\n' "${open[@]}")"
}

daemon_is_closed() {
  local daemon open_files
  daemon=$(property moltkeeper MainPID)
  grep -qF "$(chatr_key)" "/proc/$daemon/environ"
  mapfile -t open_files < <(find "/proc/$daemon/fd" -lname "$DAEMON_HOME/store/db")
  ((${#open_files[@]})) || fail "the daemon does not have its store open"
  closed "$HIDDEN" "/proc/$daemon"/{cmdline,environ,root"$DAEMON_HOME"/{token,store/db}} "${open_files[@]}"
  refused "kill -0 $daemon" 'not permitted'
}

check_daemons_process_is_closed() {
  start_session
  daemon_is_closed
  start_daemon
  daemon_is_closed
  closed "$DENIED" /etc/moltkeeper/credentials.env
}

# An `mk` command runs outside any unit, so its view of the files is the whole server's.
check_operators_process_is_closed() {
  local operator
  start_session
  # Without arguments it is an MCP server, which stays until its input closes.
  coproc { runuser -u moltkeeper -- env MOLTKEEPER_HOME="$DAEMON_HOME" sh -c 'echo $$; exec moltkeeper'; }
  read -r operator <&"${COPROC[0]}"
  closed "$HIDDEN" "/proc/$operator"/{cmdline,environ,root"$DAEMON_HOME"/{token,store/db}}
  refused "kill -0 $operator" 'not permitted'
}

check_files_made_in_mid_session_are_closed() {
  local store paths
  start_session
  store=$(stat --format %i "$DAEMON_HOME/store")
  mk forget barnacle_bot
  [ "$(stat --format %i "$DAEMON_HOME/store")" != "$store" ] || fail "forget did not replace the store"
  mk export "$DAEMON_HOME/copy.jsonl"
  # As the daemon would, but only after 8 MiB of writes, a large export, a held picture and a damaged store.
  systemctl stop moltkeeper
  runuser -u moltkeeper -- sh -ec "cd $DAEMON_HOME; cp sent.log new; mv new sent.log; mkdir -p outbox-images
    cp -r store backups/set-aside; touch moltbook-export.json outbox-images/held.png"
  start_daemon
  mapfile -t paths < <(find "$DAEMON_HOME" -type f,d ! -name config.toml ! -name 'session*.lock')
  closed "$DENIED" "${paths[@]}"
}

# The daemon writes the file, so a session might ask for one in a place that both can reach.
check_session_cannot_have_the_store_exported() {
  local folder
  start_session
  for folder in /var/lib/moltkeeper-{agent,session} /tmp /var/tmp /dev/shm; do
    mk export "$folder/copy.jsonl" || true
    refused "cat $folder/copy.jsonl" "$HIDDEN"
  done
}

# shellcheck disable=SC2016 # The agent expands the variable.
settings_are_read_only() {
  local path
  for path in "$CONFIG" '$MOLTKEEPER_HOME/config.toml'; do
    refused "echo '# changed' >>$path" "$DENIED|Read-only"
    refused "touch /tmp/other && mv -f /tmp/other $path" "$DENIED|Read-only|busy"
  done
}

check_settings_are_read_only() {
  # So that the unit is what refuses, and not the file's mode.
  chmod 666 "$CONFIG"
  start_session
  settings_are_read_only
  # Most editors replace the file, which undoes a mount on it.
  sed -i '1i # edited' "$CONFIG"
  settings_are_read_only
}

check_missing_settings_cannot_be_supplied() {
  rm "$CONFIG"
  start_daemon
  start_session
  settings_are_read_only
}

# --- The unit that `init` installs

# as USER COMMAND...: without a login session, as after `su`.
as() { runuser -u "$1" -- env --chdir / "${@:2}"; }

# init_installs_a_working_unit USER SYSTEMCTL_FLAG...
init_installs_a_working_unit() {
  local user=$1 home text="The unit of $1 is up." first
  local systemctl=(as "$user" env "XDG_RUNTIME_DIR=/run/user/$(id -u "$user")" systemctl "${@:2}")
  home=$(getent passwd "$user" | cut -d : -f 6)/.config/moltkeeper
  as "$user" mkdir -p -m 700 "$home"
  echo "platforms.chatr.base_url = '$(chatr_url)'" | as "$user" tee "$home/config.toml"
  as "$user" env "CHATR_API_KEY=$(chatr_key)" moltkeeper init --no-input --platforms chatr --name sandbox_agent \
    --api none --hold none --service
  same "$("${systemctl[@]}" is-enabled moltkeeper)" enabled

  eventually daemon_answers
  first=$("${systemctl[@]}" show --value --property MainPID moltkeeper)
  same "$(as "$user" moltkeeper status --json | jq .owner.pid)" "$first"
  as "$user" moltkeeper call engage_post platform=chatr "text=$text"
  same "$(times_said "$text")" 1

  kill -KILL "$first"
  eventually test ! -e "/proc/$first"
  eventually daemon_answers
  "${systemctl[@]}" disable --now moltkeeper
  same "$("${systemctl[@]}" show --value --property Result moltkeeper)" success
}

check_init_installs_a_users_unit() {
  systemctl stop moltkeeper
  useradd --create-home newcomer
  # Without polkit a user may not do this alone, and `init` then asks for this command.
  loginctl enable-linger newcomer
  eventually systemctl --quiet is-active "user@$(id -u newcomer)"
  init_installs_a_working_unit newcomer --user
}

check_init_installs_roots_unit() {
  # The guide's unit has the same name, and `init` would leave it alone.
  systemctl disable --now moltkeeper
  mv /etc/systemd/system/moltkeeper.service /root
  trap 'mv /root/moltkeeper.service /etc/systemd/system && systemctl daemon-reload && systemctl enable moltkeeper' EXIT
  init_installs_a_working_unit root
}
