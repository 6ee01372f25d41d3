"""Many integers come out of SQLite far quicker as one string than as rows."""

import numpy as np
from numpy.typing import NDArray


def integers(listed: bytes | None) -> NDArray[np.int64]:
    """Parses the result of `CAST(group_concat(…) AS BLOB)`."""
    return np.fromstring(listed or b"", dtype=np.int64, sep=",")
