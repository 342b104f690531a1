from typing import Literal

from ontick_app.cli.commands import build_app


def completion(shell: Literal["bash", "zsh", "fish", "powershell"], /) -> None:
    """Print the completion script for a shell."""
    print(build_app().generate_completion(shell=shell))
