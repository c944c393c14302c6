#!/bin/sh
# Installs nodelag.conf for `meson install`, which would otherwise overwrite an admin's edits.
set -eu
source=$1
directory=${DESTDIR:-}$2

# Not `install -d`, which would also open up folders that an admin has closed.
(umask 022 && mkdir -p "$directory/conf.d")
if [ -e "$directory/nodelag.conf" ]; then
    echo "Keeping $directory/nodelag.conf; 'nodelag config --defaults' prints this version's."
else
    install -m 644 "$source" "$directory/nodelag.conf"
fi
