from tests.clusters.bench import bench  # noqa: F401
