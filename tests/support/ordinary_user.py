"""A site whose commands run as a user with no privileges, even if the tests run as root."""

import os
import shlex
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.site import Site

UNUSED_UID = 52_000 + os.getpid() % 4000
_NEEDED = (sys.base_prefix, Path(__file__).parents[2])


class OrdinarySite(Site):
    """Its home is outside /tmp, as people's are."""

    def __init__(self, monkeypatch):
        self._folder = Path(tempfile.mkdtemp(prefix="ontick-test-", dir="/var/tmp"))
        user_home = self._folder / "user"
        user_home.mkdir()
        monkeypatch.setenv("HOME", str(user_home))
        monkeypatch.chdir(user_home)
        super().__init__(user_home)
        self.become = _becoming_ordinary() if os.geteuid() == 0 else []
        self.command = [*self.become, *self.command]

    def ontick(self, *arguments, **options):
        self.hand_over()
        return super().ontick(*arguments, **options)

    def spawn(self, *arguments, **options):
        self.hand_over()
        return super().spawn(*arguments, **options)

    def hand_over(self):
        """What the test has made in the home becomes the user's."""
        if self.become:
            subprocess.run(["chown", "-hR", f"{UNUSED_UID}:{UNUSED_UID}", self._folder], capture_output=True)

    def close(self):
        super().close()
        shutil.rmtree(self._folder, ignore_errors=True)


def _becoming_ordinary():
    """This Python may be in root's home. In the command's own mount namespace, an open folder stands in for that."""
    opening = []
    mounting = {}
    binding = []
    for number, needed in enumerate(map(Path, _NEEDED), 3):
        closed = [folder for folder in needed.parents if not folder.stat().st_mode & stat.S_IXOTH]
        if closed:
            path = shlex.quote(str(needed))
            opening.append(f"exec {number}<{path}")
            mounting[closed[-1]] = f"mount -t tmpfs -o mode=755 none {shlex.quote(str(closed[-1]))}"
            binding.append(f"mkdir -p {path} && mount -c --bind /proc/self/fd/{number} {path} && exec {number}<&-")
    script = " && ".join([*opening, *mounting.values(), *binding, 'exec "$@"'])
    drop = ["setpriv", f"--reuid={UNUSED_UID}", f"--regid={UNUSED_UID}", "--clear-groups"]
    return ["unshare", "--mount", "sh", "-c", script, "sh", *drop]
