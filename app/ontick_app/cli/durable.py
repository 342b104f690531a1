"""`ontick step`, `sleep` and `cost`."""

from ontick_app.cli.usage import UsageError
from ontick_driver.usecases.runs import durable


def step(name: str, /, *command: str) -> int:
    """ontick step NAME -- COMMAND...: run the command, or replay its output and exit code from an earlier attempt."""
    return durable.step(name, command)


def sleep(duration: str, /) -> None:
    """End the script now, and start it again from the top after this long. Steps are then replayed."""
    durable.sleep(duration)


def cost(dollars: str, /) -> None:
    """Add to the run's spend. Past max_cost_usd, the run is stopped."""
    durable.cost(dollars)


def call(name: str, arguments: list[str]) -> int:
    match name, arguments:
        case "step", [step_name, "--", *command] if command:
            return step(step_name, *command)
        case "sleep", [duration]:
            sleep(duration)
        case "cost", [dollars]:
            cost(dollars)
        case _:
            forms = {"step": "NAME -- COMMAND...", "sleep": "DURATION", "cost": "DOLLARS"}
            raise UsageError(f"Write `ontick {name} {forms[name]}`.")
    return 0
