"""From raw frames to a subtracted series, with errors carried through.

Every step returns new data and adds a sentence to their ``source.notes``. Frames are named by
their number in the original run, and ranges include both ends.
"""

from sasweave.preparation.arithmetic import assume_errors, dejitter, scale, subtract
from sasweave.preparation.binning import average, average_frames, rebin
from sasweave.preparation.buffer import difference, subtract_buffer
from sasweave.preparation.buffer_search import Buffer, find_buffer, trace
from sasweave.preparation.selection import crop, exclude

__all__ = [
    "Buffer",
    "assume_errors",
    "average",
    "average_frames",
    "crop",
    "dejitter",
    "difference",
    "exclude",
    "find_buffer",
    "rebin",
    "scale",
    "subtract",
    "subtract_buffer",
    "trace",
]
