# Turns a Debian or Ubuntu machine into one that kubeadm can use. Each step is safe to run twice.

install_ssh_keys() {
  [ -s authorized_keys ] || return 0
  install -d -m 700 /root/.ssh
  touch /root/.ssh/authorized_keys
  local key
  while read -r key; do
    grep -qxF -- "$key" /root/.ssh/authorized_keys || printf '\n%s\n' "$key" >>/root/.ssh/authorized_keys
  done <authorized_keys
}

# Its output may hold secrets, so it stays on the machine.
run_user_script() {
  [ -s pre-install ] && [ ! -e pre-install.done ] || return 0
  stage "running preInstallScript"
  chmod 700 pre-install
  (cd / && "$HERE/pre-install") >pre-install.log 2>&1 </dev/null || {
    echo "it ended with status $?; its output is in $HERE/pre-install.log on the machine"
    return 1
  }
  touch pre-install.done
}

install_packages() {
  local missing=() pair options=(-q -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3)
  for pair in containerd:containerd iptables:iptables conntrack:conntrack ip:iproute2 ethtool:ethtool curl:curl jq:jq openssl:openssl; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  [ -x /opt/cni/bin/bridge ] || [ -x /usr/lib/cni/bridge ] || missing+=(containernetworking-plugins)
  [ "${#missing[@]}" -gt 0 ] || return 0
  stage "installing ${missing[*]}"
  command -v apt-get >/dev/null || {
    echo "the image has no apt-get; use Debian or Ubuntu, or install these in preInstallScript"
    return 1
  }
  if [ -n "$PACKAGE_MIRROR" ]; then
    (
      . /etc/os-release
      components=main
      [ "$ID" != ubuntu ] || components="main universe"
      for suite in "$VERSION_CODENAME" "$VERSION_CODENAME-updates"; do echo "deb $PACKAGE_MIRROR $suite $components"; done
    ) >sources.list
    options+=(-o "Dir::Etc::sourcelist=$HERE/sources.list" -o Dir::Etc::sourceparts=-)
  fi
  retry 120 apt-get "${options[@]}" update
  DEBIAN_FRONTEND=noninteractive apt-get "${options[@]}" install -y --no-install-recommends ca-certificates "${missing[@]}"
}

# fetch_program NAME installs a program only if it has the published checksum.
fetch_program() {
  local arch url sum get=(curl -fsSL --retry 5 --retry-connrefused --connect-timeout 20 --speed-limit 1000 --speed-time 60)
  arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  url=$RELEASES/release/v$VERSION/bin/linux/$arch/$1
  sum=$("${get[@]}" "$url.sha256" | cut -c 1-64)
  [ ! -e "/usr/local/bin/$1" ] || [ "$(checksum "/usr/local/bin/$1")" != "$sum" ] || return 0
  "${get[@]}" -o "$1.part" "$url"
  [ "$(checksum "$1.part")" = "$sum" ] || {
    echo "$url does not have the checksum published beside it"
    return 1
  }
  chmod 755 "$1.part"
  mv "$1.part" "/usr/local/bin/$1"
}

checksum() { openssl dgst -sha256 -r "$1" | cut -c 1-64; }

install_kubernetes() {
  stage "downloading Kubernetes $VERSION from $RELEASES"
  local program fetches=()
  for program in kubeadm kubelet kubectl; do
    fetch_program "$program" &
    fetches+=($!)
  done
  for program in "${fetches[@]}"; do wait "$program"; done
}

configure_system() {
  stage "starting containerd"
  mkdir -p /etc/modules-load.d /etc/sysctl.d /opt/cni/bin /etc/cni/net.d /etc/containerd/certs.d /etc/kubernetes/{kubelet.conf.d,manifests}
  printf 'overlay\nbr_netfilter\n' >/etc/modules-load.d/davit.conf
  # They may be built in. If they are missing, the next command says so.
  modprobe -a overlay br_netfilter 2>/dev/null || true
  printf 'net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\n' >/etc/sysctl.d/90-davit.conf
  sysctl -q -p /etc/sysctl.d/90-davit.conf

  local plugin restricted=false
  for plugin in /usr/lib/cni/*; do
    [ ! -e "$plugin" ] || [ -e "/opt/cni/bin/${plugin##*/}" ] || ln -s "$plugin" /opt/cni/bin/
  done
  [ ! -d registries ] || cp -r registries/. /etc/containerd/certs.d/
  # Where the machine is itself a container without CAP_SYS_RESOURCE, no pod could start otherwise.
  (echo -998 >/proc/self/oom_score_adj) 2>/dev/null || restricted=true
  cat >/etc/containerd/config.toml <<TOML
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$(kubeadm config images list --kubernetes-version "v$VERSION" | grep /pause:)"
  restrict_oom_score_adj = $restricted
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "/opt/cni/bin"
  [plugins."io.containerd.grpc.v1.cri".registry]
    config_path = "/etc/containerd/certs.d"
  [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
    runtime_type = "io.containerd.runc.v2"
    options = { SystemdCgroup = true }
TOML
  cat >/etc/systemd/system/kubelet.service <<'UNIT'
[Unit]
Description=The Kubernetes node agent
Wants=network-online.target
After=network-online.target containerd.service
StartLimitIntervalSec=0
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml --config-dir=/etc/kubernetes/kubelet.conf.d $KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=1
[Install]
WantedBy=multi-user.target
UNIT
  systemctl enable --quiet containerd kubelet
  systemctl restart containerd
}
