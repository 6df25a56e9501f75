# Shared by the scripts in this folder. Written for bash 3.2, which macOS ships.
set -euo pipefail

TOOLS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/crewdock-dev
# Debian puts dockerd, ip, debootstrap and nats-server in sbin.
export PATH=$PATH:/usr/sbin:/sbin:$CACHE/bin

# One name picks both the private engine's network namespace and its state folder.
ENGINE=${CREWDOCK_DEV_ENGINE:-crewdock}
ENGINE_STATE=$CACHE/engines/$ENGINE
# A socket's path is limited to about 100 bytes, so sockets stay out of the home folder.
ENGINE_RUN=/run/crewdock-dev/$ENGINE
ENGINE_HOST=unix://$ENGINE_RUN/docker.sock
ENGINE_NETWORK=/run/netns/$ENGINE

say() { echo "==> $*" >&2; }
die() { echo "error: $*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }
is_linux_root() { [ "$(uname)" = Linux ] && [ "$(id -u)" = 0 ]; }
docker_answers() { docker version >/dev/null 2>&1; }
private_engine_answers() { DOCKER_HOST=$ENGINE_HOST docker_answers; }
own_engine_answers() { [ "${DOCKER_HOST:-}" != "$ENGINE_HOST" ] && docker_answers; }

quietly() {
    local output
    output=$("$@" 2>&1) || { echo "$output" >&2; return 1; }
}

apt_install() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
    have apt-get || die "install $* with your package manager, then run this again"
    [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
    say "Installing with apt: $*"
    quietly "${apt[@]}" update || say "Some package lists could not be updated"
    quietly "${apt[@]}" install -y --no-install-recommends "$@"
}

# Each argument is PROGRAM:DEBIAN_PACKAGE.
apt_install_missing() {
    local pair packages=()
    for pair in "$@"; do
        have "${pair%%:*}" || packages+=("${pair##*:}")
    done
    [ ${#packages[@]} = 0 ] || apt_install "${packages[@]}"
}
