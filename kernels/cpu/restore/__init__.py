"""The restorer's step around its network, as loops compiled by Numba. Samples are in 8-bit levels here."""
