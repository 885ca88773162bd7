"""Names for kinds of NumPy array."""

import numpy as np
from numpy.typing import NDArray

type Complexes = NDArray[np.complex128]
type Bits = NDArray[np.bool_]
type Indices = NDArray[np.intp]
