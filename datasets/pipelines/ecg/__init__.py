"""Training batches for the ECG presets: hearts, hard rhythms and noise, mixed anew at every step."""
