from .energy import plot_energies as plot_energies
from .energy import plot_gap as plot_gap
from .energy import plot_map as plot_map
from .energy import plot_roc as plot_roc
from .energy import worst_misses as worst_misses
from .page import png as png
from .sweep import plot_sweep as plot_sweep
