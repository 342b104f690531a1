"""The process that sends one alert. It reads the target and the message as JSON, and prints what went wrong."""

import json
import sys

from ontick_driver.alerts.failures import REFUSED_EXIT_CODE, Refused
from ontick_driver.alerts.targets import hand_over
from ontick_registry.errors import OntickError


def main() -> int:
    request = json.load(sys.stdin.buffer)
    try:
        hand_over(request["url"], title=request["title"], body=request["body"], is_alert=True)
    except OntickError as error:
        print(error)
        return REFUSED_EXIT_CODE if isinstance(error, Refused) else 1
    return 0


sys.exit(main())
