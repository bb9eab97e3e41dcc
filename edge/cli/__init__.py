"""The commands of `inkgate`. They parse options and print; the work is done elsewhere.

A command imports numpy, OpenCV and the optional extras only when it runs, so that `--help` is quick and a desk's main
process stays small.
"""
