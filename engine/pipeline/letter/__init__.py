"""New subtitles, set where and how the erased ones were."""
