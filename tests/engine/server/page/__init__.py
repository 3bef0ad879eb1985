"""The page, in Chromium and Firefox; with ALL_BROWSERS=1, every test runs in both.

Any script error, refused resource or request to another host fails a test.
"""
