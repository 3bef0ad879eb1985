"""From evidence to a plan, by one pure function: `verdicts.decide`."""
