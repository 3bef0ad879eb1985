"""The stage that turns the plan's speech into cues."""
