"""`make desktop`: put the Ontick of the Python that runs this in the desktop's menu, with its icon."""

import shutil
from importlib.resources import files

import platformdirs

from ontick_driver.system.autostart import desktop_entry
from ontick_registry.host.processes import own_command

data = platformdirs.user_data_path()
icon, entry = data / "icons/hicolor/scalable/apps/ontick.svg", data / "applications/ontick.desktop"
for file in (icon, entry):
    file.parent.mkdir(parents=True, exist_ok=True)
shutil.copyfile(str(files("ontick_resources") / "icons/idle.svg"), icon)
entry.write_bytes(desktop_entry(own_command(), "ontick"))
print(f"Installed {entry}")
