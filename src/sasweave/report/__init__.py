"""From a result to files: the output folder, its report, figures, tables and the stored result.

A command does this::

    check_output(folder)  # before the calculation: refuses a folder that cannot be used
    check_formats(formats)  # likewise, if it has a --figures option
    output = write_results(result, folder, job_text=job.text, formats=formats)
    print(output)  # any of the user's files that were in the way, then "Report: PATH"

Figures are always written as SVG, which needs no matplotlib; ``formats=("pdf", "png")`` adds
others. `load_result` reopens ``result.h5``, and `figures` makes single figures from a result.
A run over many files writes each to a folder below, then its summary with
``parts=["files/NAME", ...]``. Names are imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
