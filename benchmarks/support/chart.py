"""The README's chart."""

import matplotlib
from matplotlib.figure import Figure


def draw_rates(rates, path):
    """A bar for each library's instructions a second."""
    names = sorted(rates, key=rates.get)
    millions = [rates[name] / 1e6 for name in names]
    figure = Figure(figsize=(7, 2.2), layout="constrained")
    axes = figure.add_subplot(frame_on=False, xticks=[], xlim=(0, 1.1 * max(millions)))
    bars = axes.barh(names, millions, color=["#d9480f" if name == "irpy" else "#868e96" for name in names])
    axes.bar_label(bars, fmt="%.3g", padding=4)
    axes.tick_params(length=0)
    axes.set_title("Building IR: million instructions a second", loc="left", fontsize=11)
    # Text stays text, and the same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "irpy"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
