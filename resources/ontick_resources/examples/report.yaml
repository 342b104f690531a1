name: Folder report
description: Counts and measures a folder side by side, then writes a summary.
schedule: "0 8 * * MON"
parameters:
  - {name: folder, type: path, required: true}
  - {name: large_kib, type: number, default: 1000000, description: Above this size the report carries a warning.}

steps:
  - id: count
    run: find "$ONTICK_INPUT_FOLDER" -type f | wc -l

  - id: measure
    run: du -sk "$ONTICK_INPUT_FOLDER" | cut -f 1

  - id: summarize
    needs: [count, measure]
    node: code
    config:
      code: |
        files, kib = int(steps["count"]["output"]), int(steps["measure"]["output"])
        output = {"kib": kib, "line": f"{files} files in {kib} KiB"}

  - id: write
    needs: summarize
    env:
      LINE: "{{ steps.summarize.outputs.line }}"
    run: echo "$LINE" | tee "$ONTICK_OUTPUT_DIR/report.txt"

  - id: warn
    needs: write
    if: steps.summarize.outputs.kib > input.large_kib
    run: echo "The folder is getting large." | tee -a "$ONTICK_OUTPUT_DIR/report.txt"
