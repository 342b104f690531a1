#!/bin/sh
# Installs the system packages that the tests and the demo use, if any is missing.
set -eu

qt="libegl1 libgl1 libx11-6 libglib2.0-0 libdbus-1-3 libfontconfig1 libfreetype6 libxkbcommon0 libbrotli1 fonts-dejavu-core
libice6 libsm6 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render0
libxcb-render-util0 libxcb-shape0 libxcb-shm0 libxcb-sync1 libxcb-xfixes0 libxcb-xkb1 libxkbcommon-x11-0"
desktop="dbus-daemon dbus-bin gnome-keyring xvfb openbox trayer dunst xdotool x11-utils"
packages="git openssl postgresql util-linux binutils systemd desktop-file-utils $qt $desktop"

if ! command -v dpkg-query > /dev/null; then
    echo "This is not a Debian system. Install its equivalents of: $packages" >&2
    exit 0
fi

missing=""
for package in $packages; do
    dpkg-query -W -f '${Status}' "$package" 2> /dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=""
[ "$(id -u)" = 0 ] || as_root=sudo
echo "Installing:$missing" >&2
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
