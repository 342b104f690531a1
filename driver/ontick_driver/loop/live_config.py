"""A driver's settings, kept current while it runs."""

from ontick_driver.runner.environment import base_environment
from ontick_driver.system.driver_log import log
from ontick_registry.config import Config
from ontick_registry.config_in_force import config_in_force, keep_as_last_good
from ontick_registry.home import Home

_UNREAD = object()


class LiveConfig:
    """A broken `config.toml` stops nothing: the last good settings stay in force, and nothing is pruned."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._stamp: object = _UNREAD
        self._environment: dict[str, str] | None = None
        self.config = Config()
        self.error: str | None = None

    def refresh(self) -> bool:
        """Returns whether the file changed."""
        try:
            status = self._home.config.stat()
            stamp: object = status.st_ctime_ns, status.st_size, status.st_ino
        except OSError:
            stamp = None
        if stamp == self._stamp:
            return False
        config, error = config_in_force(self._home)
        is_first = self._stamp is _UNREAD
        self._stamp = stamp
        if error:
            log.error("%s", error)
        else:
            keep_as_last_good(self._home, config)
        if not error or is_first:
            self.config = config
            self._environment = None
        self.error = error
        return True

    @property
    def environment(self) -> dict[str, str]:
        if self._environment is None:
            self._environment = base_environment(self._home, self.config.path)
        return self._environment
