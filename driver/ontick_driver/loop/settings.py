"""A driver's settings, kept current while it runs."""

from ontick_driver.loop.driver_log import log
from ontick_driver.runner.environment import base_environment
from ontick_registry.config import Config, load_config
from ontick_registry.errors import Invalid
from ontick_registry.home import Home


class Settings:
    """A broken `config.toml` stops nothing: the last good settings stay in force, and nothing is pruned."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._stamp: object = "unread"
        self._environment: dict[str, str] | None = None
        self.config = Config()
        self.is_sound = True

    def refresh(self) -> bool:
        """Returns whether the file changed."""
        try:
            status = self._home.config.stat()
            stamp: object = status.st_ctime_ns, status.st_size, status.st_ino
        except OSError:
            stamp = None
        if stamp == self._stamp:
            return False
        self._stamp = stamp
        try:
            self.config, self.is_sound, self._environment = load_config(self._home.config), True, None
        except Invalid as error:
            self.is_sound = False
            log.error("%s", error)
        return True

    @property
    def environment(self) -> dict[str, str]:
        if self._environment is None:
            self._environment = base_environment(self._home, self.config.path)
        return self._environment
