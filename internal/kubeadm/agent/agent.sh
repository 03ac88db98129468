#!/bin/bash
# The node agent. "boot" runs at every start of the machine; the other commands are its services.
set -euo pipefail
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root

HERE=/var/lib/davit
PKI=/etc/kubernetes/pki
cd "$HERE"
for part in settings install join network plane platform; do
  # shellcheck disable=SC1090
  . "./$part.sh"
done

# stage TEXT names what runs now, for a wait or a failure to show.
stage() {
  echo "$1" >stage
  echo "davit: $1"
  note_put state "$1" || true
}

# retry SECONDS COMMAND... repeats a command until it succeeds.
retry() {
  local end=$((SECONDS + $1))
  shift
  until "$@"; do
    [ "$SECONDS" -lt "$end" ] || return 1
    sleep 0.5
  done
}

as_node() { kubectl --kubeconfig /etc/kubernetes/kubelet.conf "$@"; }
as_admin() { kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 15s "$@"; }

# start_service NAME keeps the command NAME of this agent running, after a reboot too.
start_service() {
  cat >"/etc/systemd/system/davit-$1.service" <<UNIT
[Unit]
Description=Davit node agent: $1
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0
[Service]
ExecStart=/bin/bash $HERE/agent.sh $1
Restart=always
RestartSec=1
[Install]
WantedBy=multi-user.target
UNIT
  systemctl enable --quiet --now "davit-$1.service"
}

set_up() {
  install_ssh_keys
  run_user_script
  install_packages
  install_kubernetes
  configure_system
  node_name >name
  node_address >address
  if [ -e attempted ]; then
    stage "undoing an attempt that was cut short"
    kubeadm reset --force
  fi
  if [ "$ROLE" = control-plane ] && is_founder; then
    found_cluster
  else
    join_cluster
  fi
}

# cause is the end of the log, with anything that looks like a join token left out.
cause() {
  { grep -v -e '^davit: ' -e '^To see the stack trace' -e '^\s*$' boot.log || true; } | tail -n 4 |
    sed -E 's/[a-z0-9]{6}\.[a-z0-9]{16}/(token)/g' | tr '\n\t' '  ' | tail -c 600
}

boot() {
  exec 9>lock
  flock 9
  if [ ! -e joined ]; then
    # Bash ignores set -e in a function whose result is tested, so the steps get a process of their own.
    if ! bash agent.sh set-up 9>&- 2>&1 | tee boot.log; then
      retry 60 note_put state "failed: $(cat stage): $(cause)"
      exit 1
    fi
    touch joined
    rm -f ticket.json discovery.json kubeadm.yaml
  fi
  retry 60 note_put state ready
}

case $1 in
  boot) boot ;;
  set-up) set_up ;;
  api) follow_api ;;
  network) follow_nodes ;;
  plane) serve_plane ;;
  answer) answer ;;
esac
