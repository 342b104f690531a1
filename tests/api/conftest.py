import pytest

from tests.support.api import Api


@pytest.fixture
def api(site):
    with Api(site) as api:
        yield api
