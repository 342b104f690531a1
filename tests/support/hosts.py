"""Hosts of one pool: each has a home of its own, and they share the database and the test's folder."""

from ontick_registry.home import Home
from tests.support.site import ONTICK, Site

POOL = {"Service": {"pool": "etl"}}


class Host(Site):
    def __init__(self, user_home, name, url, **settings):
        self.user_home, self.home, self.processes = user_home, Home(user_home / name), []
        self.name, self.worker = name, None
        self.home.prepare()
        self.configure(database_url=url, **{"pool_lease": "3s", **settings})
        self.command = ["env", f"ONTICK_HOME={self.home.root}", ONTICK]

    def ontick(self, *arguments, **options):
        return super().ontick(*arguments, "--shared", "etl", **options)

    def start(self, *flags):
        self.worker = self.work("--shared", "etl", *flags)
        return self.worker

    def write(self, schedule_id, **fields):
        return super().write(schedule_id, identity=POOL, **fields)

    def fired(self, schedule_id="job"):
        lines = self.ontick("schedule", "history", schedule_id, "--limit", "0", "--json", code=None).stdout
        return lines.count('"fired"')

    def kinds(self):
        return [item["kind"] for item in self.json("inbox", "list")]
