"""Leave-one-sequence-out attitude errors of `gyro_euroc`'s Keras model alone, on its six training sequences.

python benchmarks/calibration.py --data ARCHIVES
"""

from dataclasses import replace

import numpy as np
from arguments import workspace_parser

from denoisezoo.calibration import reference_logs as calibration
from denoisezoo.recipes.gyro_euroc import EUROC_TRAIN, RECIPES, fit_calibrator
from denoisezoo.recipes.protocols import gyro_attitude
from denoisezoo.recipes.recipe import Workspace


def main() -> None:
    parser = workspace_parser(__doc__, steps=150)
    options = parser.parse_args()
    flights, rows = gyro_attitude.flights(Workspace(options.data, options.work)), []
    print(f"{'held out':16} {'model':>8} {'no rests':>8} {'linear':>8}")
    for name in EUROC_TRAIN:
        log, others = flights[name], [flights[other] for other in EUROC_TRAIN if other != name]
        folder = options.work / f"gyro_euroc-without-{name}"
        model, _ = fit_calibrator(others, folder, RECIPES["gyro_euroc"].seed, options.steps)
        model.card = replace(model.card, removes_drift=False)
        whole = calibration.attitude_error(log, model)
        model.errors.rest_bias.trust.assign([0])
        linear = calibration.linear_calibration(others)(log.imu[:, :3])
        rows.append([whole, calibration.attitude_error(log, model), log.error_deg(linear)])
        print(f"{name:16}", *(f"{error:8.2f}" for error in rows[-1]), flush=True)
    print(f"{'mean':16}", *(f"{error:8.2f}" for error in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
