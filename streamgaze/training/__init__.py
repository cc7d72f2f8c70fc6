"""Fitting and validating models. Nothing else imports scikit-learn."""
