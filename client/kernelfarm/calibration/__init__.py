"""Fitting the Ascend timing model to measurements: the parts of `kernelfarm calibrate`."""
