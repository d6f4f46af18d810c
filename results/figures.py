"""The line figure that the experiments share."""

import xarray as xr
from matplotlib.figure import Figure

from gridcomb.analysis.figures import style


def lines(x: str, **panels: xr.DataArray) -> Figure:
    """A panel for each array: `x` across, and a line for each value of its other dimension."""
    figure, axes = style.panels(1, len(panels), (5.6, 3.4))
    for ax, (name, values) in zip(axes.flat, panels.items(), strict=True):
        (series,) = set(values.dims) - {x}
        across = values[x].values
        for key, look in zip(values[series].values.tolist(), style.series_styles(), strict=False):
            ax.plot(across.tolist(), values.sel({series: key}), label=key, **style.LINE | look)
        if across.dtype.kind in "if" and across.min() > 0:
            ax.set_xscale("log")
            ax.set_xticks(across, [style.compact(value) for value in across])
            ax.minorticks_off()
        elif across.dtype.kind not in "if":
            ax.set_xticks(range(len(across)), across.tolist())
        style.annotate(ax, values.attrs.get("title", name), x.replace("_", " "))
        title = str(series).replace("_", " ")
        if values.sizes[series] == 1:
            ax.set_ylim(0, 1.15 * float(values.max()))  # or a lone flat line would look steep
            continue
        style.log_axis(ax, "y", values)
        if ax.get_yscale() == "log":
            ax.set_ylabel("log scale", fontsize=9, color=style.MUTED)
        style.legend(ax, loc="upper left", bbox_to_anchor=(1, 1), title=title, title_fontsize=8.5)
    return figure


def percent(errors: xr.DataArray, title: str = "Test error") -> xr.DataArray:
    return (100 * errors).assign_attrs(title=f"{title}, %")
