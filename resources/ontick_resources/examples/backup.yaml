name: Backup
description: Archives a folder, checks the archive, and keeps only the newest few.
schedule: "0 3 * * *"
tools_required: [tar]
concurrency: {group: backup}
parameters:
  - {name: folder, type: path, required: true, description: What to back up.}
  - {name: into, type: path, required: true, description: A folder for this backup's archives alone.}
  - {name: keep, type: number, default: 7, description: How many archives to keep.}

steps:
  - id: archive
    run: |
      mkdir -p "$ONTICK_INPUT_INTO"
      file="$ONTICK_INPUT_INTO/backup-$(echo "$ONTICK_SCHEDULED_FOR" | tr -d :)-$ONTICK_RUN_ID.tgz"
      tar czf "$file.part" -C "$ONTICK_INPUT_FOLDER" .
      echo "file=$file" >> "$ONTICK_STEP_OUTPUT"

  - id: verify
    needs: archive
    env:
      FILE: "{{ steps.archive.outputs.file }}"
    run: tar tzf "$FILE.part" > /dev/null && mv "$FILE.part" "$FILE"

  - id: prune
    needs: verify
    node: files.prune
    config:
      folder: "{{ input.into }}"
      pattern: backup-*.tgz
      keep: "{{ input.keep }}"
