"""The checks of `inkgate doctor`.

Each returns a sentence on what it found. If something is wrong, it raises an error that says how to fix it: Concern if
the desk works all the same, and InkgateError otherwise.
"""
