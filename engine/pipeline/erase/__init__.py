"""The stage that erases what the plan says."""
