from tests.clusters.bench import bench, small_disk  # noqa: F401
