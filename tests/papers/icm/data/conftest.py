from tests.data.conftest import mirror  # noqa: F401
