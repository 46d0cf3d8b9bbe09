"""How the twelve standard leads are formed from the electrodes."""

import numpy as np

# Rows are I, II, III, aVR, aVL and aVF. Columns are the right arm, the left arm and the left leg.
_LIMB_LEADS = np.array([[-1, 1, 0], [-1, 0, 1], [0, -1, 1], *(1.5 * np.eye(3) - 0.5)])
# (12 leads, 9 electrodes). Each chest lead is its own electrode less the mean of the limbs'.
TWELVE_LEADS = np.block([[_LIMB_LEADS, np.zeros((6, 6))], [np.full((6, 3), -1 / 3), np.eye(6)]])
