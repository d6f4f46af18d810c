from tests.grid.studies import client, run  # noqa: F401
