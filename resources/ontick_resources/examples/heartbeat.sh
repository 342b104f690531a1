#!/bin/sh
# The smallest workflow: one script. Ontick tells it which slot it is running for.
echo "tick $ONTICK_TICK of $ONTICK_SCHEDULE_ID, scheduled for $ONTICK_SCHEDULED_FOR"
if [ "$ONTICK_MISSED_COUNT" -gt 0 ]; then
    echo "catching up on $ONTICK_MISSED_COUNT slots since $ONTICK_MISSED_FIRST"
fi
