"""Write the fixtures in this folder, so that the tests read what NumPy really writes."""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent
GRID = np.arange(6).reshape(2, 3)
PLAIN_TYPES = ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")

np.savez_compressed(FOLDER / "types.npz", **{np.dtype(t).name: GRID.astype(t) for t in PLAIN_TYPES})
np.savez(
    FOLDER / "layouts.npz",
    fortran=np.asfortranarray(np.arange(24, dtype="i4").reshape(2, 3, 4)),
    big_endian=GRID.astype(">f8"),
    scalar=np.float32(2.5),
    empty=np.zeros((0, 3), "f4"),
    unicode=np.asfortranarray([["a", "größe"], ["", "日本🙂"]]),
    big_endian_unicode=np.array(["é"], ">U2"),
    bytes=np.array([b"ab", b"\xff\x00c"]),
)
np.save(FOLDER / "grid.npy", GRID.astype("f4"))
np.save(FOLDER / "objects.npy", np.array(["a", 1], object))
np.save(FOLDER / "complex.npy", GRID.astype("c8"))
np.save(FOLDER / "records.npy", np.zeros(2, [("x", "f4"), ("y", "i4")]))
with (FOLDER / "version3.npy").open("wb") as file:
    np.lib.format.write_array(file, GRID.astype("f4"), version=(3, 0))
