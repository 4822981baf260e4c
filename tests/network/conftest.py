import pytest
from network_support import Lab


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)
