"""Thin scikit-learn faces over the methods. No algorithm lives here."""
