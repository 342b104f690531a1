#!/bin/sh
set -eu
cd "$ONTICK_OUTPUT_DIR"
sort -rn sizes.tsv | head -n "$ONTICK_INPUT_TOP" | awk -F '\t' '{ printf "%10d KiB  %s\n", $1, $2 }' > report.txt
cat report.txt
