import importlib.util

import numba
import pytest
from numba.core.caching import CacheImpl
from numba.extending import is_jitted

from blockid.jit import cached_jit


def double(x):
    return 2 * x


@pytest.fixture(autouse=True)
def nowhere_to_cache(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(double)


def test_a_function_compiles_without_a_writable_cache():
    assert cached_jit()(double)(4) == 8


@pytest.mark.parametrize("name", ["data.neighbours", "losses._compiled", "render.kernels"])
def test_compiled_modules_import_without_a_writable_cache(name):
    spec = importlib.util.find_spec(f"blockid.{name}")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert any(map(is_jitted, vars(module).values()))
