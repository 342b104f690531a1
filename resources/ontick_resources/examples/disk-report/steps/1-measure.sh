#!/bin/sh
set -eu
cd "$ONTICK_INPUT_FOLDER"
find . -mindepth 1 -maxdepth 1 -exec du -sk {} + > "$ONTICK_OUTPUT_DIR/sizes.tsv"
echo "measured $(wc -l < "$ONTICK_OUTPUT_DIR/sizes.tsv") entries of $ONTICK_INPUT_FOLDER"
