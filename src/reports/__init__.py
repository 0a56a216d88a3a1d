"""Plots and pages, shared by commands and notebooks."""

from typing import TYPE_CHECKING

from ..lazy import lazy_names

if TYPE_CHECKING:
    from .energy import plot_energies, plot_gap, plot_map, plot_roc, worst_misses
    from .page import png
    from .sweep import plot_sweep

__all__ = ["plot_energies", "plot_gap", "plot_map", "plot_roc", "plot_sweep", "png", "worst_misses"]

__getattr__ = lazy_names(
    __name__,
    {
        "plot_energies": "energy",
        "plot_gap": "energy",
        "plot_map": "energy",
        "plot_roc": "energy",
        "plot_sweep": "sweep",
        "png": "page",
        "worst_misses": "energy",
    },
)
