"""Fitting the selector to the evidence that the analyser finds in a labelled corpus."""
