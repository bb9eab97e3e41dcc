"""The central console and the duty-station dashboard.

`server` runs it, and `core` puts its parts together over one data folder. A verdict arrives through `delivery`, becomes
a case in `cases`, and is shown and decided on the pages in `web`. `sites` and `enrolment` manage the people and forms
that the desks follow, and `lookup` reads what has been stored.
"""
