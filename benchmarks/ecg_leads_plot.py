"""Draws the README's twelve-lead ECG with a loose electrode, before and after cleaning.

python benchmarks/ecg_leads_plot.py --data FOLDER [--plot docs/images/ecg_leads.png]
"""

from itertools import chain, islice
from pathlib import Path

from arguments import workspace_parser

import denoisezoo as dz
from denoisezoo.plotting import plot_before_after
from denoisezoo.plotting.leads import CHART
from denoisezoo.recipes.protocols.ecg_twelve_leads import ELECTRODES, RATE, twelve_lead_cases
from denoisezoo.recipes.recipe import Workspace
from denoisezoo.scoring import snr_db

LEADS = list(chain(*CHART))
ELECTRODE_NAMES = ["right-arm", "left-arm", "left-leg", *LEADS[6:]]


def main() -> None:
    parser = workspace_parser(__doc__)
    parser.add_argument("--plot", type=Path, default=Path("docs/images/ecg_leads.png"))
    parser.add_argument("--preset", default="ecg_leads")
    parser.add_argument(
        "--record", type=int, default=1, help="from 0. The records take the electrodes in turn"
    )
    arguments = parser.parse_args()
    cases = twelve_lead_cases("test", Workspace(arguments.data, arguments.work))
    loose = (case for case in cases if case[0] == "one_electrode")
    _, leads, reference = next(islice(loose, arguments.record, None))
    noisy = dz.Recording(leads, RATE, LEADS, ["mV"] * len(LEADS))
    clean, std = noisy.denoise(arguments.preset, return_std=True)
    title = (
        f"A Chapman test record with real noise on its {ELECTRODE_NAMES[arguments.record % ELECTRODES]} "
        f"electrode: SNR {snr_db(reference, leads):.1f} dB before {Path(arguments.preset).name}, "
        f"{snr_db(reference, clean.signal):.1f} dB after"
    )
    doubt = dz.find_doubt(noisy, clean, std)
    plot_before_after(arguments.plot, leads, clean.signal, RATE, LEADS, "mV", title, kind="ecg", doubt=doubt)
    print(f"{title}.\n{doubt}\nWrote {arguments.plot}")


if __name__ == "__main__":
    main()
