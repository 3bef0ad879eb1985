"""The public functions and classes that `unburn` exports."""
