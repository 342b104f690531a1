#!/bin/sh
# Installs the system packages that the tests and the demo use, if any is missing.
set -eu

packages="git util-linux dbus-daemon dbus-bin gnome-keyring"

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
