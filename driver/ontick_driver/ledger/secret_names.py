from ontick_driver.ledger.store import Table
from ontick_driver.model.records import SecretName


class SecretNames(Table[SecretName]):
    """A keyring cannot be listed, so the names put in it are noted here. Never the values."""

    name, key, record = "secret_names", ("name",), SecretName

    def all(self) -> list[SecretName]:
        return self._where("1 = 1 ORDER BY name")
