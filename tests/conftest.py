import uuid

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_stored_answers(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's answers, or those of another test."""
    place = tmp_path_factory.getbasetemp() / f"answers-{uuid.uuid4().hex}"
    monkeypatch.setenv("VARITEXT_LLM_CACHE", str(place))
    monkeypatch.delenv("VARITEXT_LLM_KEY", raising=False)
    return place


@pytest.fixture(scope="session")
def gpu():
    """The name of the first one. Without any, the test is skipped."""
    from varitext.models.devices import CPU, pick_devices

    if (device := pick_devices("auto")[0]) == CPU:
        pytest.skip("needs a GPU")
    return str(device)
