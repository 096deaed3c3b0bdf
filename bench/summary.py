"""Turn the figures that race.py saved into a Markdown table, and a chart of the latency leads.

python bench/summary.py RACE.json [--chart FILE.svg]
"""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt
from race import METRICS, Figures, ratios

NAMES = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO", "tract": "tract"}


def table_row(case: str, figures: dict[str, Figures]) -> str:
    latency, start, memory = (figures["infer"][metric] for metric in METRICS)
    leads = [ratios(figures)[metric] for metric in METRICS]
    best = min(set(figures) - {"infer"}, key=lambda peer: figures[peer]["latency_ms"])
    return (
        f"| `{case}` | {latency:.3g} | {latency * leads[0]:.3g} ({NAMES[best]}) | {leads[0]:.2f} "
        f"| {start:.0f} | {leads[1]:.1f} | {memory:.0f} | {leads[2]:.1f} |"
    )


def draw_chart(leads: dict[str, float], path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "infer"})
    figure, axes = plt.subplots(figsize=(7, 0.9 + 0.26 * len(leads)), layout="constrained")
    cases = sorted(leads, key=lambda case: leads[case])
    bars = axes.barh(cases, [leads[case] - 1 for case in cases], left=1, color="#3b6ea5")
    axes.bar_label(bars, [f"{leads[case]:.2f}" for case in cases], padding=3)
    axes.set(
        xscale="log", xlabel="times as fast as the best peer", xlim=(1, 1.3 * max(leads.values()))
    )
    ticks = [tick for tick in (1, 1.5, 2, 3, 5, 10) if tick < max(leads.values())]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("race", type=Path)
    parser.add_argument("--chart", type=Path)
    args = parser.parse_args()
    results = json.loads(args.race.read_text())
    print("| Case | Latency, ms | Best peer, ms | Lead | Start, ms | Lead | Memory, MB | Lead |")
    print("|---" * 8 + "|")
    for case, figures in results.items():
        print(table_row(case, figures))
    means = [geometric_mean(ratios(figures)[m] for figures in results.values()) for m in METRICS]
    print("| **Geometric mean** | | | **{:.2f}** | | **{:.1f}** | | **{:.1f}** |".format(*means))
    if args.chart:
        draw_chart({case: ratios(row)["latency_ms"] for case, row in results.items()}, args.chart)


if __name__ == "__main__":
    main()
