"""Reading and writing curves and series.

A reader turns a file into a `Record` (one curve) or a `Stack` (frames), which hold the file's own
rows and unit. These alone drop unusable rows, settle the unit of q and fill in the `Source`.
h5py, SciPy and the XML parser are imported only for the files that need them.
"""

from sasweave.io.curves import Calculated, read, read_all, read_calculated
from sasweave.io.fourth_column import Column4
from sasweave.io.inspection import Inspection, inspect
from sasweave.io.series import read_series
from sasweave.io.writing import column_text, write

__all__ = [
    "Calculated",
    "Column4",
    "Inspection",
    "column_text",
    "inspect",
    "read",
    "read_all",
    "read_calculated",
    "read_series",
    "write",
]
