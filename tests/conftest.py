import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import graphlab as mx
from tests import simulated_gpu

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--simulate-gpu", action="store_true", help="run CuPy on host memory")


def pytest_configure(config):
    if config.getoption("--simulate-gpu") and not simulated_gpu.whats_missing():
        simulated_gpu.install()


@pytest.fixture(scope="session", autouse=True)
def temporary_compile_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHLAB_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(params=["native", "interpreter"])
def backend(request, monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", request.param)
    return request.param


@pytest.fixture
def native(monkeypatch):
    monkeypatch.setenv("GRAPHLAB_BACKEND", "native")


@pytest.fixture(params=["cpu", "gpu"])
def ctx(request):
    if request.param == "gpu" and not mx.context.num_gpus():
        pytest.skip("needs a GPU")
    return mx.Context(request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def own_ops():
    """Remove the ops that a test declares."""
    before = set(mx.ops.list_ops())
    yield
    for name in set(mx.ops.list_ops()) - before:
        mx.ops.unregister(name)
