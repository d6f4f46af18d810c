"""The stated limits on input. Each is checked before the memory that it guards is taken."""

from gridcomb.errors import InputError

LIMITS = {
    "bytes": 4_000_000_000,  # of one file, once decompressed
    "rows": 20_000_000,
    "columns": 100_000,
    "values": 1_000_000_000,  # rows times columns, or pixels in all images
    "pixels": 80_000_000,  # of one image
    "classes": 1_000,
    "splits": 2_000,
}


def within(where: object, **counts: int) -> None:
    for kind, count in counts.items():
        if count > LIMITS[kind]:
            raise InputError(f"{where}: {count:,} {kind} are past the limit of {LIMITS[kind]:,}")


def check_shape(where: object, rows: int, columns: int) -> None:
    within(where, rows=rows, columns=columns, values=rows * columns)
