"""Figures of results. Each function returns a `Chart`, to draw, save or show in Jupyter.

::

    chart = sw.figures.fit(result, view="kratky")
    chart.draw(ax)          # on your own matplotlib axes
    chart.save("fit.pdf")
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
